//! Decides whether a tool call is allowed, and says why.
//!
//! A [`Policy`] is a list of grants ([`Allow`]) and a [`Ledger`] of what they have spent. It denies
//! by default. This crate does no I/O: the caller supplies the time, and any randomness.
//!
//! ```
//! use serde_json::json;
//! use wardian_capabilities::{Allow, Policy, Request, ToolName, Verdict};
//!
//! let policy = Policy::new([Allow::new("stripe/charges/*").when("amount", "<=10000").max_calls(5)])?;
//! let tool = ToolName::new("stripe.charges.create")?;
//! let decide = |amount| policy.decide(&Request::new(&tool, &json!({ "amount": amount }), std::time::UNIX_EPOCH));
//! assert!(matches!(decide(500), Verdict::Allowed { .. }));
//! assert!(matches!(decide(50_000), Verdict::Denied(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allow;
mod constraint;
mod denial;
mod grant;
mod label;
mod layer;
mod ledger;
mod name;
mod number;
mod pattern;
mod policy;
mod reach;
pub mod suggest;
mod token;
pub mod units;
mod url_scope;
mod void;

pub use allow::{Allow, InvalidRule};
pub use denial::{Denial, Reason};
pub use label::HeldLabel;
pub use ledger::{Charge, Ledger, LedgerError, MemoryLedger, Shortfall, is_rate_account, is_token_account};
pub use name::ToolName;
pub use pattern::Pattern;
pub use policy::{Policy, Request, Verdict};
pub use reach::Reach;
pub use token::{Link, PublicKey, SecretKey, Token, TokenError};
pub use url_scope::UrlScope;
