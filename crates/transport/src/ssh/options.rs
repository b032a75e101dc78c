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
    let (keyword, rest) = line.trim().split_once([' ', '\t', '='])?;
    let (keyword, rest) = (keyword.to_ascii_lowercase(), rest.trim_start_matches([' ', '\t', '=']));
    let words = if keyword.ends_with("command") { vec![rest.to_owned()] } else { shlex::split(rest)? };
    words.first().is_some_and(|word| !word.is_empty()).then_some((keyword, words))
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
