//! The `#[test]` of tests/it, which registers a function with the harness in tests/it/support/harness.rs.

use proc_macro::{TokenStream, TokenTree};

#[proc_macro_attribute]
pub fn test(_arguments: TokenStream, mut function: TokenStream) -> TokenStream {
    let is_fn = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word.to_string() == "fn");
    let name = function.clone().into_iter().skip_while(|token| !is_fn(token)).nth(1).expect("a test is a function");
    let test = format!("crate::support::harness::Test {{ module: module_path!(), name: \"{name}\", run: {name} }}");
    function.extend(format!("::inventory::submit! {{ {test} }}").parse::<TokenStream>().expect("this is Rust"));
    function
}
