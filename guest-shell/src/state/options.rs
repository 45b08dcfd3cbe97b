//! The options of `set` and of `shopt`. Each flag's name, in lower case, is the option's name.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Options: u32 {
        const ALLEXPORT = 1 << 0;
        const BRACEEXPAND = 1 << 1;
        const EMACS = 1 << 2;
        const ERREXIT = 1 << 3;
        const ERRTRACE = 1 << 4;
        const FUNCTRACE = 1 << 5;
        const HASHALL = 1 << 6;
        const HISTEXPAND = 1 << 7;
        const HISTORY = 1 << 8;
        const IGNOREEOF = 1 << 9;
        const INTERACTIVE_COMMENTS = 1 << 10;
        const KEYWORD = 1 << 11;
        const MONITOR = 1 << 12;
        const NOCLOBBER = 1 << 13;
        const NOEXEC = 1 << 14;
        const NOGLOB = 1 << 15;
        const NOLOG = 1 << 16;
        const NOTIFY = 1 << 17;
        const NOUNSET = 1 << 18;
        const ONECMD = 1 << 19;
        const PHYSICAL = 1 << 20;
        const PIPEFAIL = 1 << 21;
        const POSIX = 1 << 22;
        const PRIVILEGED = 1 << 23;
        const VERBOSE = 1 << 24;
        const VI = 1 << 25;
        const XTRACE = 1 << 26;
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::BRACEEXPAND | Self::HASHALL | Self::INTERACTIVE_COMMENTS
    }
}

impl Options {
    /// In the order of `$-`.
    pub const LETTERS: [(u8, Self); 19] = [
        (b'a', Self::ALLEXPORT),
        (b'b', Self::NOTIFY),
        (b'e', Self::ERREXIT),
        (b'f', Self::NOGLOB),
        (b'h', Self::HASHALL),
        (b'k', Self::KEYWORD),
        (b'm', Self::MONITOR),
        (b'n', Self::NOEXEC),
        (b'p', Self::PRIVILEGED),
        (b't', Self::ONECMD),
        (b'u', Self::NOUNSET),
        (b'v', Self::VERBOSE),
        (b'x', Self::XTRACE),
        (b'B', Self::BRACEEXPAND),
        (b'C', Self::NOCLOBBER),
        (b'E', Self::ERRTRACE),
        (b'H', Self::HISTEXPAND),
        (b'P', Self::PHYSICAL),
        (b'T', Self::FUNCTRACE),
    ];

    pub fn from_letter(letter: u8) -> Option<Self> {
        Self::LETTERS.iter().find(|(candidate, _)| *candidate == letter).map(|&(_, option)| option)
    }

    pub fn named() -> impl Iterator<Item = (String, Self)> {
        Self::all().iter_names().map(|(name, option)| (name.to_ascii_lowercase().replace('_', "-"), option))
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::named().find(|(candidate, _)| candidate.as_bytes() == name).map(|(_, option)| option)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Shopts: u64 {
        const AUTOCD = 1 << 0;
        const ASSOC_EXPAND_ONCE = 1 << 1;
        const CDABLE_VARS = 1 << 2;
        const CDSPELL = 1 << 3;
        const CHECKHASH = 1 << 4;
        const CHECKJOBS = 1 << 5;
        const CHECKWINSIZE = 1 << 6;
        const CMDHIST = 1 << 7;
        const COMPAT31 = 1 << 8;
        const COMPAT32 = 1 << 9;
        const COMPAT40 = 1 << 10;
        const COMPAT41 = 1 << 11;
        const COMPAT42 = 1 << 12;
        const COMPAT43 = 1 << 13;
        const COMPAT44 = 1 << 14;
        const COMPLETE_FULLQUOTE = 1 << 15;
        const DIREXPAND = 1 << 16;
        const DIRSPELL = 1 << 17;
        const DOTGLOB = 1 << 18;
        const EXECFAIL = 1 << 19;
        const EXPAND_ALIASES = 1 << 20;
        const EXTDEBUG = 1 << 21;
        const EXTGLOB = 1 << 22;
        const EXTQUOTE = 1 << 23;
        const FAILGLOB = 1 << 24;
        const FORCE_FIGNORE = 1 << 25;
        const GLOBASCIIRANGES = 1 << 26;
        const GLOBSKIPDOTS = 1 << 27;
        const GLOBSTAR = 1 << 28;
        const GNU_ERRFMT = 1 << 29;
        const HISTAPPEND = 1 << 30;
        const HISTREEDIT = 1 << 31;
        const HISTVERIFY = 1 << 32;
        const HOSTCOMPLETE = 1 << 33;
        const HUPONEXIT = 1 << 34;
        const INHERIT_ERREXIT = 1 << 35;
        const INTERACTIVE_COMMENTS = 1 << 36;
        const LASTPIPE = 1 << 37;
        const LITHIST = 1 << 38;
        const LOCALVAR_INHERIT = 1 << 39;
        const LOCALVAR_UNSET = 1 << 40;
        const LOGIN_SHELL = 1 << 41;
        const MAILWARN = 1 << 42;
        const NO_EMPTY_CMD_COMPLETION = 1 << 43;
        const NOCASEGLOB = 1 << 44;
        const NOCASEMATCH = 1 << 45;
        const NOEXPAND_TRANSLATION = 1 << 46;
        const NULLGLOB = 1 << 47;
        const PATSUB_REPLACEMENT = 1 << 48;
        const PROGCOMP = 1 << 49;
        const PROGCOMP_ALIAS = 1 << 50;
        const PROMPTVARS = 1 << 51;
        const RESTRICTED_SHELL = 1 << 52;
        const SHIFT_VERBOSE = 1 << 53;
        const SOURCEPATH = 1 << 54;
        const VARREDIR_CLOSE = 1 << 55;
        const XPG_ECHO = 1 << 56;
    }
}

impl Default for Shopts {
    fn default() -> Self {
        Self::CHECKWINSIZE
            | Self::CMDHIST
            | Self::COMPLETE_FULLQUOTE
            | Self::EXTQUOTE
            | Self::FORCE_FIGNORE
            | Self::GLOBASCIIRANGES
            | Self::GLOBSKIPDOTS
            | Self::HOSTCOMPLETE
            | Self::INTERACTIVE_COMMENTS
            | Self::PATSUB_REPLACEMENT
            | Self::PROGCOMP
            | Self::PROMPTVARS
            | Self::SOURCEPATH
    }
}

impl Shopts {
    pub fn named() -> impl Iterator<Item = (String, Self)> {
        Self::all().iter_names().map(|(name, option)| (name.to_ascii_lowercase(), option))
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::named().find(|(candidate, _)| candidate.as_bytes() == name).map(|(_, option)| option)
    }
}
