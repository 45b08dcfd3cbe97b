//! Proposes grants and labels, as comments. A server's annotations are its own word, so they are only hints.

use rmcp::model::ToolAnnotations;

use super::quoted;

/// A tool that a server has listed.
pub(super) struct Listed {
    pub name: String,
    pub summary: String,
    pub annotations: Option<ToolAnnotations>,
}

impl Listed {
    fn hint(&self, which: fn(&ToolAnnotations) -> Option<bool>) -> Option<bool> {
        self.annotations.as_ref().and_then(which)
    }

    /// It says that it touches only its own data, which is then most likely the user's.
    fn is_private(&self) -> bool {
        self.hint(|it| it.open_world_hint) == Some(false)
    }

    fn is_way_out(&self) -> bool {
        self.hint(|it| it.open_world_hint) == Some(true)
    }
}

/// The label for the private tools, if there is a way out to guard.
pub(super) fn label(tools: &[&Listed]) -> Option<String> {
    let private = Vec::from_iter(tools.iter().filter(|tool| tool.is_private()).map(|tool| quoted(&tool.name)));
    (!private.is_empty() && tools.iter().any(|tool| tool.is_way_out())).then(|| {
        let reason = "a hint: these tools say that they touch only their own data";
        format!("\n# [[label]]  # {reason}\n# name = \"private\"\n# tools = [{}]\n", private.join(", "))
    })
}

/// The name and description are the server's words, and must not be able to end the comment.
pub(super) fn grant(tool: &Listed, has_label: bool) -> String {
    let description: String = tool.summary.replace(char::is_control, " ");
    let note = if description.is_empty() { String::new() } else { format!("  # {description}") };
    let may_change = tool.annotations.is_some() && tool.hint(|it| it.read_only_hint) != Some(true);
    let hint = match () {
        () if may_change => "# ask = true  # a hint: it does not say that it only reads\n",
        () if has_label && tool.is_way_out() => "# unless = [\"private\"]  # a hint: it says that it reaches outside\n",
        () => "",
    };
    format!("\n# [[allow]]{note}\n# tool = {}\n{hint}", quoted(&tool.name))
}
