//! Options of ssh_config, as stated on a command line or in files.

use std::collections::BTreeMap;

/// By keyword in lower case. The first value stated wins, but for the keywords in `ADDING_UP`.
#[derive(Clone, Debug, Default)]
pub struct Options(pub BTreeMap<String, Vec<String>>);

const ADDING_UP: &[&str] = &["identityfile", "certificatefile", "sendenv"];

/// Those that the built-in client obeys.
const OBEYED: &str = "addressfamily batchmode certificatefile ciphers connectionattempts connecttimeout controlpath \
    forwardagent globalknownhostsfile hashknownhosts hostkeyalgorithms hostkeyalias hostname identitiesonly \
    identityagent identityfile kbdinteractiveauthentication kexalgorithms macs nohostauthenticationforlocalhost \
    passwordauthentication port preferredauthentications proxycommand proxyjump pubkeyacceptedalgorithms \
    pubkeyauthentication requiredrsasize sendenv setenv stricthostkeychecking user userknownhostsfile \
    casignaturealgorithms gssapiauthentication hostbasedauthentication";

/// Those that change neither where a connection goes, nor whom it trusts, nor what a command there sees.
const WITHOUT_BEARING: &str = "addkeystoagent canonicaldomains canonicalizefallbacklocal canonicalizehostname \
    canonicalizemaxdots canonicalizepermittedcnames compression compressionlevel controlmaster controlpersist \
    enableescapecommandline escapechar exitonforwardfailure fingerprinthash forwardx11 forwardx11timeout \
    forwardx11trusted gssapidelegatecredentials gssapikexalgorithms host ignoreunknown ipqos loglevel \
    numberofpasswordprompts obscurekeystroketiming protocol remotecommand requesttty serveralivecountmax \
    serveraliveinterval streamlocalbindunlink syslogfacility tag tcpkeepalive updatehostkeys usekeychain useroaming \
    visualhostkey warnweakcrypto xauthlocation";

impl Options {
    pub fn set(&mut self, keyword: &str, words: Vec<String>) {
        let keyword = match keyword {
            "challengeresponseauthentication" => "kbdinteractiveauthentication",
            "pubkeyacceptedkeytypes" => "pubkeyacceptedalgorithms",
            "proxycommand" if self.0.contains_key("proxyjump") => return,
            "proxyjump" if self.0.contains_key("proxycommand") => return,
            same => same,
        };
        let known = self.0.entry(keyword.into()).or_default();
        if known.is_empty() || ADDING_UP.contains(&keyword) {
            known.extend(words);
        }
    }

    pub fn all(&self, keyword: &str) -> &[String] {
        self.0.get(keyword).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.all(keyword).first().map(String::as_str)
    }

    /// `None` also for the word "none".
    pub fn unless_none(&self, keyword: &str) -> Option<&str> {
        self.get(keyword).filter(|value| !value.eq_ignore_ascii_case("none"))
    }

    pub fn flag(&self, keyword: &str) -> Option<bool> {
        match self.get(keyword)?.to_ascii_lowercase().as_str() {
            "yes" | "true" | "on" => Some(true),
            "no" | "false" | "off" => Some(false),
            _ => None,
        }
    }

    /// An option that only the system's ssh can obey.
    pub fn beyond_us(&self) -> Option<&str> {
        let is_ours = |keyword: &str| OBEYED.split(' ').chain(WITHOUT_BEARING.split(' ')).any(|ours| ours == keyword);
        let is_off = |keyword: &str| self.flag(keyword) == Some(false) || self.unless_none(keyword).is_none();
        self.0.keys().map(String::as_str).find(|keyword| !is_ours(keyword) && !is_off(keyword))
    }
}

/// `Keyword value` or `Keyword=value`. `None` if it is malformed.
pub fn parse_line(line: &str) -> Option<(String, Vec<String>)> {
    let line = line.trim();
    let (keyword, rest) = line.split_at(line.find([' ', '\t', '='])?);
    let (keyword, rest) = (keyword.trim_matches('"').to_ascii_lowercase(), rest.trim_start());
    let words = if keyword.ends_with("command") {
        vec![rest.trim_start_matches([' ', '\t', '=']).to_owned()]
    } else {
        split_words(rest.strip_prefix('=').unwrap_or(rest))?
    };
    words.first().is_some_and(|word| !word.is_empty()).then_some((keyword, words))
}

/// Unlike a shell, OpenSSH keeps a backslash that has nothing to escape, and treats both kinds of quote alike.
fn split_words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            (' ' | '\t', None) => words.extend(word.take()),
            ('#', _) if word.is_none() => break,
            ('\\', _) => {
                let escaped = letters.next_if(|next| "\\'\"".contains(*next) || (*next == ' ' && quote.is_none()));
                word.get_or_insert_default().push(escaped.unwrap_or(letter));
            }
            ('\'' | '"', None) => (quote, word) = (Some(letter), word.or(Some(String::new()))),
            _ if quote == Some(letter) => quote = None,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// A command line of `ssh`.
#[derive(Default)]
pub struct Arguments {
    pub options: Options,
    pub config_file: Option<String>,
    pub operands: Vec<String>,
}

impl Arguments {
    /// A flag with no meaning here becomes an option of its own name, which is then beyond us.
    pub fn parse(words: &[String]) -> Self {
        let mut parsed = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let Some(letters) = word.strip_prefix('-') else {
                parsed.operands.push(word.clone());
                continue;
            };
            for (at, letter) in letters.char_indices() {
                if !"BbcDEeFIiJLlmOoPpQRSWw".contains(letter) {
                    parsed.take(letter, "yes");
                    continue;
                }
                let attached = Some(&letters[at + 1..]).filter(|rest| !rest.is_empty());
                parsed.take(letter, attached.or_else(|| words.next().map(String::as_str)).unwrap_or_default());
                break;
            }
        }
        parsed
    }

    fn take(&mut self, letter: char, value: &str) {
        let (keyword, value) = match letter {
            'o' => {
                let malformed = || (format!("-o {value}"), vec!["yes".into()]);
                let (keyword, words) = parse_line(value).unwrap_or_else(malformed);
                return self.options.set(&keyword, words);
            }
            'F' => return self.config_file = Some(value.into()),
            'C' | 'e' | 'k' | 'M' | 'q' | 'T' | 't' | 'v' | 'X' | 'x' | 'Y' => return,
            '4' => ("addressfamily", "inet"),
            '6' => ("addressfamily", "inet6"),
            'A' => ("forwardagent", "yes"),
            'a' => ("forwardagent", "no"),
            'c' => ("ciphers", value),
            'i' => ("identityfile", value),
            'J' => ("proxyjump", value),
            'l' => ("user", value),
            'm' => ("macs", value),
            'p' => ("port", value),
            'S' => ("controlpath", value),
            _ => (&*format!("-{letter}"), value),
        };
        self.options.set(keyword, vec![value.into()]);
    }
}

#[cfg(test)]
mod tests {
    /// The values are those that `ssh -G` of OpenSSH 9.2 prints.
    #[test]
    fn quotes_and_backslashes_are_those_of_openssh() {
        for (line, value) in [
            (r"User CORP\ann", r"CORP\ann"),
            (r#"User "CORP\ann""#, r"CORP\ann"),
            (r"User CORP\\ann", r"CORP\ann"),
            (r"User 'CORP\\ann'", r"CORP\ann"),
            (r"User ann\ lee", "ann lee"),
            (r#"User "ann\ lee""#, r"ann\ lee"),
            (r#"User a"n n"'e "x'"#, r#"an ne "x"#),
            (r"User 'o\'neil'", "o'neil"),
            (r#"User "a\$b`c""#, r"a\$b`c"),
            (r"User ann\", r"ann\"),
            (r"User ann\#1", r"ann\#1"),
            ("User ann#1", "ann#1"),
            ("User \"#ann\"", "#ann"),
            ("User ann # o'neil", "ann"),
            ("User = ann", "ann"),
            ("User==ann", "=ann"),
            ("\"User\" ann", "ann"),
        ] {
            assert_eq!(super::parse_line(line), Some(("user".into(), vec![value.into()])), "{line}");
        }
        for line in ["User \"ann", "User o'neil", "User \"\"", "User #ann", "User"] {
            assert_eq!(super::parse_line(line), None, "{line}");
        }
    }
}
