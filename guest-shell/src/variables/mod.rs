//! Reading and writing variables as a script does.
//!
//! [`crate::state::Variables`] only stores them. These functions follow name references, evaluate subscripts, and obey
//! attributes, so whatever a script names goes through them: after `declare -i n; declare -n r=n`, [`set`] of `r` to
//! `1+1` stores 2 in `n`. Only the shell's own bookkeeping, such as `BASH_REMATCH`, writes to the table directly.

mod assign;
mod dynamic;
mod lookup;

pub use assign::{
    Element, assign_array, assign_element, assign_named, assign_selected, assign_text, may_evaluate,
    may_evaluate_elements, note_change, set, set_list, unset, unset_element, writable,
};
pub use dynamic::{epoch_seconds, option_list};
pub use lookup::{
    MAX_REFERENCES, Selector, Text, current, element_of, evaluate_key, evaluate_selector, follow, get, get_array,
    is_associative, literal_element, parse_reference, text_of,
};
