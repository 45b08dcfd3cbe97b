//! `show-branch`: which of several branches have each commit, down to the first that all have.

use crate::prelude::*;

pub const SHOW_BRANCH: Command = Command::new(
    "show-branch",
    Needs::Repository,
    run,
    &["a|all r|remotes current list merge-base independent no-name sha1-name topics sparse topo-order"],
);

const MAX_TIPS: usize = 26;
/// Set on what lies below a commit that all tips have. The other bits say which tips have a commit.
const BELOW_COMMON: u32 = 1 << 31;

struct Row {
    commit: Rc<Commit>,
    tips: u32,
}

fn tips(repo: &Repo, args: &Args) -> Result<Vec<(String, Id)>> {
    let listed =
        |prefix| repo.refs.list(prefix).map(|all| Vec::from_iter(all.keys().map(|it| refs::plain(it).to_owned())));
    let mut names = Vec::new();
    for word in args.all_operands() {
        match word.contains(['*', '?', '[']) {
            true => names.extend(listed("refs/")?.into_iter().filter(|name| glob::matches(word, name))),
            false => names.push(word.into()),
        }
    }
    if args.has("all") || (args.operand(0).is_none() && !args.has("remotes")) {
        names.extend(listed("refs/heads/")?);
    }
    if args.has_any(&["all", "remotes"]) {
        names.extend(listed("refs/remotes/")?);
    }
    names.extend(repo.branch().filter(|branch| args.has("current") && !names.contains(branch)));
    if names.len() > MAX_TIPS {
        fatal!("cannot handle more than {MAX_TIPS} revs.");
    }
    let tip = |name: String| match revision::find_commit(repo, &name)? {
        Some(id) => Ok((name, id)),
        None => fatal!("bad sha1 reference {name}"),
    };
    names.into_iter().map(tip).collect()
}

/// The commits down to those that all tips have, newest first.
fn gather(store: &Store, tips: &[(String, Id)]) -> Result<Vec<Row>> {
    let all = (1 << tips.len()) - 1;
    let (mut marks, mut seen, mut queue) = (HashMap::<Id, u32>::new(), Vec::new(), Vec::<Rc<Commit>>::new());
    let mut pending: Vec<_> = tips.iter().enumerate().map(|(number, (_, id))| (*id, 1 << number)).collect();
    loop {
        for (id, added) in pending.drain(..) {
            let (commit, mark) = (store.commit(id)?, marks.entry(id).or_default());
            seen.extend((*mark == 0).then(|| commit.clone()));
            if *mark & added != added {
                *mark |= added;
                queue.insert(queue.partition_point(|other| other.date() >= commit.date()), commit);
            }
        }
        if queue.iter().all(|commit| marks[&commit.id] & BELOW_COMMON != 0) {
            break;
        }
        let commit = queue.remove(0);
        let mark = marks[&commit.id] | if marks[&commit.id] & all == all { BELOW_COMMON } else { 0 };
        pending.extend(commit.parents.iter().map(|parent| (*parent, mark)));
    }
    seen.reverse();
    seen.sort_by_key(|commit| std::cmp::Reverse(commit.date()));
    Ok(seen.into_iter().map(|commit| Row { tips: marks[&commit.id] & all, commit }).collect())
}

/// Children come before parents, and each line of history stays together.
fn in_graph_order(rows: Vec<Row>) -> Vec<Row> {
    let mut children = HashMap::<Id, usize>::new();
    rows.iter().flat_map(|row| &row.commit.parents).for_each(|parent| *children.entry(*parent).or_default() += 1);
    let mut ready: Vec<_> =
        rows.iter().rev().map(|row| row.commit.id).filter(|id| !children.contains_key(id)).collect();
    let (mut left, mut sorted) = (HashMap::<_, _>::from_iter(rows.into_iter().map(|row| (row.commit.id, row))), vec![]);
    while let Some(id) = ready.pop() {
        let Some(row) = left.remove(&id) else { continue };
        for parent in &row.commit.parents {
            let count = children.entry(*parent).or_insert(1);
            *count -= 1;
            ready.extend((*count == 0).then_some(*parent));
        }
        sorted.push(row);
    }
    sorted
}

fn spell((start, steps): &(String, usize)) -> String {
    match steps {
        0 => start.clone(),
        1 => format!("{start}^"),
        _ => format!("{start}~{steps}"),
    }
}

/// Names such as `main~2`: by first parents where that can be done, and otherwise as `main^2`.
fn names(rows: &[Row], tips: &[(String, Id)]) -> HashMap<Id, (String, usize)> {
    let mut names: HashMap<_, _> = tips.iter().rev().map(|(name, id)| (*id, (name.clone(), 0))).collect();
    let first_parents: HashMap<_, _> =
        rows.iter().filter_map(|row| Some((row.commit.id, *row.commit.parents.first()?))).collect();
    let name_line = |names: &mut HashMap<Id, (String, usize)>, mut id: Id| {
        while let Some(parent) = first_parents.get(&id).filter(|parent| !names.contains_key(*parent))
            && let Some((start, steps)) = names.get(&id).cloned()
        {
            names.insert(*parent, (start, steps + 1));
            id = *parent;
        }
    };
    rows.iter().for_each(|row| name_line(&mut names, row.commit.id));
    for Row { commit, .. } in rows {
        for (number, parent) in commit.parents.iter().enumerate().skip(1) {
            if let Some(name) = names.get(&commit.id).filter(|_| !names.contains_key(parent)).map(spell) {
                names.insert(*parent, (format!("{name}^{}", number + 1), 0));
                name_line(&mut names, *parent);
            }
        }
    }
    names
}

fn run(repo: &Repo, args: &Args) -> Result {
    let tips = tips(repo, args)?;
    let ids: Vec<_> = tips.iter().map(|(_, id)| *id).collect();
    if tips.is_empty() {
        fail!(0, "No revs to be shown.");
    } else if args.has("independent") {
        ancestry::independent(&repo.store, &ids)?.iter().for_each(|id| outln!("{id}"));
        return Ok(());
    }
    let current = repo.branch().and_then(|branch| tips.iter().position(|(name, _)| refs::plain(name) == branch));
    let (rows, all) = (in_graph_order(gather(&repo.store, &tips)?), (1 << tips.len()) - 1);
    if args.has("merge-base") {
        let common: Vec<_> = rows.iter().filter(|row| row.tips == all).map(|row| row.commit.id).collect();
        ancestry::independent(&repo.store, &common)?.iter().for_each(|id| outln!("{id}"));
        return succeed_if(!common.is_empty());
    }
    let is_list = args.has("list");
    for (number, (name, id)) in tips.iter().enumerate().filter(|_| is_list || tips.len() > 1) {
        let other = if is_list { ' ' } else { '!' };
        let (indent, sign) = (if is_list { 0 } else { number }, if Some(number) == current { '*' } else { other });
        outln!("{:indent$}{sign} [{name}] {}", "", repo.store.commit(*id)?.subject());
    }
    if is_list {
        return Ok(());
    } else if tips.len() > 1 {
        outln!("{}", "-".repeat(tips.len()));
    }
    let names = names(&rows, &tips);
    for Row { commit, tips: marks } in &rows {
        let (is_merge, is_common) = (commit.parents.len() > 1, *marks == all);
        let is_dull = is_merge && marks.count_ones() == 1 && !ids.contains(&commit.id) && !args.has("sparse");
        if is_dull || (args.has("topics") && marks & 1 == 1 && !is_common) {
            continue;
        }
        let sign = |number: usize| match marks >> number & 1 {
            0 => ' ',
            _ if is_merge => '-',
            _ if Some(number) == current => '*',
            _ => '+',
        };
        let signs: String = (0..tips.len()).map(sign).chain([' ']).filter(|_| tips.len() > 1).collect();
        let name =
            names.get(&commit.id).filter(|_| !args.has("sha1-name")).map_or_else(|| repo.short(commit.id), spell);
        outln!("{signs}{}{}", super::when(!args.has("no-name"), &format!("[{name}] ")), commit.subject());
        if is_common {
            break;
        }
    }
    Ok(())
}
