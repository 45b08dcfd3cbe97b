//! `find`: the walk. The expression is read in `parse` and applied in `evaluate`.
mod evaluate;
mod parse;
mod printf;

use evaluate::Evaluator;
use guest_toolkit::prelude::*;
use parse::Follow;

use crate::common::lines;
use crate::common::operands::curly;
use crate::common::walk::{Entry, Step, Walk};

/// Walk each PATH, and apply an EXPRESSION to every file. Without an action, it prints.
///
/// Operators: ( ) ! -not -a -and -o -or ,
/// Options:   -maxdepth -mindepth -depth -follow -daystart -regextype -xdev -files0-from
/// Names:     -name -iname -path -ipath -wholename -lname -ilname -regex -iregex
/// Files:     -type -xtype -size -empty -perm -links -inum -samefile -user -group -uid -gid
///            -readable -writable -executable -true -false
/// Times:     -mtime -atime -ctime -mmin -amin -cmin -newer -anewer -cnewer -newerXY
/// Actions:   -print -print0 -printf -ls -fprint -fprint0 -fprintf -fls -delete -prune -quit
///            -exec -execdir -ok -okdir
#[derive(Args)]
#[command(synopsis = "[-H|-L|-P] [PATH]... [EXPRESSION]", raw = true)]
pub struct Find {
    #[operands(value = "ARGUMENT")]
    arguments: Vec<BString>,
}

impl Command for Find {
    async fn run(self, cx: &Context) -> Result {
        let plan = parse::parse(cx, &self.arguments)?;
        let mut evaluator = Evaluator::new(cx, &plan);
        let list = match plan.root_list {
            Some(name) => {
                cx.reader(name).context(format!("cannot open {} for reading", curly(name)))?.read_to_end().await?
            }
            None => {
                if plan.roots.is_empty() {
                    b".".into()
                } else {
                    Vec::new()
                }
            }
        };
        for root in plan.roots.iter().copied().chain(lines::split(&list, 0)) {
            let followed =
                if plan.follow == Follow::Never { cx.lstat(root) } else { cx.stat(root).or_else(|_| cx.lstat(root)) };
            let Some(metadata) = cx.or_report(followed.context(curly(root))) else { continue };
            let mut walk =
                Walk::new(root, metadata, plan.follow == Follow::Always).on_one_file_system(plan.one_file_system);
            while !evaluator.has_quit
                && let Some(step) = walk.next(cx).await
            {
                match step {
                    Step::Enter(entry) => {
                        let is_last_level = entry.depth >= plan.max_depth;
                        let is_due = !plan.contents_first || !entry.metadata.is_dir() || is_last_level;
                        let is_pruned = is_due && evaluator.visit(root, &entry).await?;
                        if is_last_level || is_pruned {
                            walk.prune(&entry);
                        }
                    }
                    Step::Leave(entry) if plan.contents_first => _ = evaluator.visit(root, &entry).await?,
                    Step::Leave(_) => {}
                    Step::BadLink(path, Errno::NotFound) => {
                        let depth = path[root.len()..].split_str("/").filter(|name| !name.is_empty()).count();
                        evaluator.visit(root, &Entry { metadata: cx.lstat(&path)?, path, depth }).await?;
                    }
                    Step::BadLink(path, Errno::LinkLoop) if cx.stat(&path).is_ok() => {
                        cx.report(format!(
                            "File system loop detected; {} leads to a directory above it.",
                            curly(&path)
                        ));
                    }
                    Step::Unreadable(path, errno) | Step::BadLink(path, errno) => {
                        cx.report(format!("{}: {errno}", curly(&path)))
                    }
                }
            }
            if evaluator.has_quit {
                break;
            }
        }
        evaluator.finish().await
    }
}
