//! Stored journals and old guests speak these bytes for ever. If this fails, a released message has
//! changed shape: undo that, and add a variant at the end of its enum, with a line in `shape.txt`.

use std::fmt::Debug;

use wardian_protocol::check::{Item, Use};
use wardian_protocol::mount::{Change, Entry, Kind, Mode, Operation, Point, Value};
use wardian_protocol::portable::{NodeKind, Record};
use wardian_protocol::program::{Function, Turn};
use wardian_protocol::*;

fn lines<T: serde::Serialize + Debug>(group: &str, messages: impl IntoIterator<Item = T>) -> String {
    let line = |(index, message)| {
        format!("{group} {index} {}\n", encode(&message).iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    };
    messages.into_iter().enumerate().map(line).collect()
}

fn bytes(text: &str) -> ByteBuf {
    text.as_bytes().to_vec().into()
}

fn entry() -> Entry {
    Entry { kind: Kind::Symlink(bytes("t")), mode: 1, size: 2, modified: -3 }
}

fn events() -> Vec<Event> {
    let quotas = Quotas { memory: 1, file_bytes: 2, files: 3, processes: 4, descriptors: 5, pending_calls: 6 };
    let mounts = [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay]
        .map(|mode| Point { path: bytes("p"), mode, is_file: true })
        .into();
    let run = Run {
        language: Language::Shell,
        name: Some("n".into()),
        script: bytes("s"),
        args: vec![bytes("a")],
        seed: [7; 32],
        has_tools: true,
    };
    let refusals = [RefusalKind::Denied, RefusalKind::Unknown, RefusalKind::Invalid, RefusalKind::Failed];
    let files = [
        FileCommand::Read { path: bytes("p"), offset: 1, length: 2 },
        FileCommand::Write { path: bytes("p"), data: bytes("d"), append: true },
        FileCommand::List { path: bytes("p") },
        FileCommand::Remove { path: bytes("p") },
        FileCommand::Rename { from: bytes("f"), to: bytes("t") },
        FileCommand::ListChanges { point: bytes("p") },
        FileCommand::DropChanges { point: bytes("p") },
    ];
    let mut events = vec![
        Event::Configure(Settings { env: vec![("k".into(), "v".into())], quotas, mounts, trace: true }),
        Event::Run(run),
        Event::Answer(1, Ok(bytes("a"))),
        Event::Stop,
        Event::Export,
        Event::Import,
        Event::Check(Language::JavaScript, bytes("s")),
        Event::Reseed([8; 32]),
    ];
    events.extend(refusals.map(|kind| Event::Answer(1, Err(Refusal { kind, message: "m".into() }))));
    events.extend(files.map(Event::File));
    events.push(Event::Attach { call: 1, path: bytes("p"), data: bytes("d") });
    events
}

fn calls() -> Vec<Call> {
    let headers = vec![("h".into(), bytes("v"))];
    let request = http::Request { method: "m".into(), url: "u".into(), headers, body: bytes("b"), max_redirects: 1 };
    let text = || "q".to_owned();
    let queries = [
        CatalogQuery::Names,
        CatalogQuery::List,
        CatalogQuery::Search(text()),
        CatalogQuery::Describe(text()),
        CatalogQuery::Schema(text()),
    ];
    let operations = [
        Operation::Stat,
        Operation::List,
        Operation::Read { offset: 1, length: 2 },
        Operation::Shadow,
        Operation::Create { kind: Kind::File, mode: 1 },
        Operation::Create { kind: Kind::Directory, mode: 1 },
        Operation::Write { offset: 1, data: bytes("d") },
        Operation::SetLength(1),
        Operation::SetMode(1),
        Operation::SetModified(-1),
        Operation::Remove,
        Operation::Rename { to: bytes("t") },
        Operation::Append(bytes("d")),
    ];
    let mut calls = vec![Call::Stdin, Call::Tool { name: "n".into(), arguments: bytes("a") }, Call::Http(request)];
    calls.extend(queries.map(Call::Catalog));
    calls.extend(operations.map(|operation| Call::Mount { point: bytes("m"), path: bytes("p"), operation }));
    calls
}

fn reports() -> Vec<Report> {
    let requests = vec![
        Request::Write(Stream::Stdout, bytes("o")),
        Request::Write(Stream::Stderr, bytes("e")),
        Request::Call(1, Call::Stdin),
        Request::Abandon(2),
        Request::Trace(Traced::Command, bytes("c")),
        Request::Trace(Traced::Write, bytes("w")),
    ];
    let outcomes = [Outcome::Exited(1), Outcome::Value(bytes("v")), Outcome::Failed { errno: 2, message: "m".into() }];
    let states = [State::Working, State::Waiting { until: Some(1) }].into_iter().chain(outcomes.map(State::Done));
    states.map(|state| Report { requests: requests.clone(), state }).collect()
}

fn http_replies() -> Vec<http::Reply> {
    use http::FailureKind::*;
    let headers = vec![("h".into(), bytes("v"))];
    let response =
        http::Response { status: 1, reason: "r".into(), url: "u".into(), redirects: 2, headers, body: bytes("b") };
    let failures = [Resolve, Connect, Tls, Timeout, TooManyRedirects, TooLarge, Other]
        .map(|kind| Err(http::Failure { kind, message: "m".into() }));
    [Ok(response)].into_iter().chain(failures).collect()
}

fn records() -> Vec<Record> {
    let kinds = [
        NodeKind::File { size: 1 },
        NodeKind::Directory,
        NodeKind::Symlink(bytes("t")),
        NodeKind::Fifo,
        NodeKind::Link(bytes("l")),
    ];
    let mut records = vec![
        Record::Data { offset: 1, bytes: bytes("b") },
        Record::Overlay { point: bytes("p"), is_file: true, changes: vec![(bytes("c"), Some(1))] },
        Record::Session {
            cwd: bytes("c"),
            umask: 1,
            shell: bytes("s"),
            state: bytes("j"),
            env: vec![("k".into(), "v".into())],
        },
    ];
    records.extend(kinds.map(|kind| Record::Node { path: bytes("p"), kind, mode: 1, accessed: 2, modified: -3 }));
    records
}

fn received() -> [http::Received; 3] {
    let states = [http::BodyState::Plain, http::BodyState::Encoded, http::BodyState::Unreadable("w".into())];
    states.map(|body| http::Received { redirects: vec![Default::default()], response: Default::default(), body })
}

fn shell_records() -> Vec<Record> {
    use wardian_protocol::portable::VariableKind::*;
    use wardian_protocol::portable::{Element, ShellRecord};
    let (name, text) = (|| bytes("n"), || bytes("t"));
    let kinds = [Declared, Scalar, Indexed, Associative { growths: 1 }, Dynamic];
    let variables = kinds.map(|kind| ShellRecord::Variable { name: name(), attributes: bytes("x"), kind });
    let others = [
        ShellRecord::Unset(name()),
        ShellRecord::Elements(vec![Element { position: 1, key: bytes("k"), text: text() }]),
        ShellRecord::More { length: 1, text: text() },
        ShellRecord::Function {
            name: name(),
            attributes: bytes("x"),
            source: bytes("s"),
            text: text(),
            lines: vec![(1, 2)],
        },
        ShellRecord::Alias { name: name(), text: text() },
        ShellRecord::Option { name: "n".into(), is_on: true },
        ShellRecord::Directories { working: bytes("w"), stack: vec![bytes("s")] },
        ShellRecord::DisabledBuiltin(name()),
        ShellRecord::SecondsOrigin(1),
    ];
    let state = Record::State { length: 1, json: bytes("j") };
    variables.into_iter().chain(others).map(Record::Shell).chain([state]).collect()
}

fn blob_entries() -> Vec<blob::Entry> {
    use wardian_protocol::blob::{Body, Content, Entry, List, Node};
    let bodies = [
        Body::File { size: 1, content: Content::Inline(bytes("d")) },
        Body::File { size: 1, content: Content::Blocks(List::Here(vec![None, Some(BLOB)])) },
        Body::File { size: 1, content: Content::Blocks(List::In(BLOB)) },
        Body::Directory(listing()),
        Body::Symlink(bytes("t")),
        Body::Fifo,
    ];
    let node = |body| Entry::Node(Node { inode: 1, mode: 2, links: 3, accessed: 4, modified: 5, changed: -6, body });
    bodies.into_iter().map(node).chain([Entry::Linked(1)]).collect()
}

const BLOB: blob::Name = blob::Name([9; 32]);

fn listing() -> blob::Listing {
    let totals = blob::Totals { bytes: 1, names: 2 };
    blob::Listing { pages: blob::List::Here(vec![blob::Page { first: bytes("f"), blob: BLOB, totals }]), totals }
}

fn blob_calls() -> [Call; 4] {
    use wardian_protocol::blob::Request::*;
    [Load(vec![BLOB]), AreWanted, Store { links: vec![BLOB], data: bytes("d") }, Finish(vec![BLOB])].map(Call::Blob)
}

fn blob_records() -> [Record; 4] {
    let content = || blob::Content::Inline(bytes("d"));
    [
        Record::Inodes { last: 1, linked: listing() },
        Record::Listing { listing: listing(), links: 1 },
        Record::Content(content()),
        Record::PythonContent { size: 1, content: content() },
    ]
}

fn body_pieces() -> [Event; 5] {
    use wardian_protocol::http::{Break, Failure, FailureKind, Piece};
    let failure = Failure { kind: FailureKind::ConnectTimeout, message: "m".into() };
    let [failed, cut, unreadable] =
        [Break::Failed(failure), Break::CutShort, Break::Unreadable("m".into())].map(Piece::Broken);
    [Piece::Data(bytes("d")), Piece::End, failed, cut, unreadable].map(|piece| Event::Body(1, piece))
}

#[test]
fn released_messages_keep_their_bytes() {
    let values = [
        Value::Done,
        Value::Entry(entry()),
        Value::Listing(vec![(bytes("n"), entry())]),
        Value::Data(bytes("d")),
        Value::Version(Some(1)),
    ];
    let items = [
        Item::SyntaxError { column: 1, message: "m".into() },
        Item::Command { name: "n".into(), exists: true },
        Item::Tool { name: "n".into(), arguments: "a".into(), is_whole: true },
        Item::Path { path: "p".into(), writes: true, is_allowed: false },
        Item::Url { url: "u".into(), method: Some("m".into()) },
        Item::Unknown("u".into()),
    ];
    let now = [
        lines(
            "step",
            events().into_iter().map(|event| Step { clock: Clock { monotonic: 1, wall: 2 }, events: vec![event] }),
        ),
        lines("report", reports()),
        lines("call", calls()),
        lines("http", http_replies()),
        lines("mount", values.map(Ok).into_iter().chain([Err(mount::REFUSED), Err(mount::OVER_QUOTA)])),
        lines("change", [Change { path: bytes("p"), base: Some(1), now: Some(entry()) }]),
        lines("use", items.map(|item| Use { line: 9, item })),
        lines("portable", records()),
        lines("stack", [STACK_BYTES]),
        lines("batch", [(Operation::ReadEach(bytes("p")), Value::Files(vec![None, Some(bytes("d"))]))]),
        lines("program", [(Call::Program("p".into()), Event::Install(vec![Installed::Program("p".into())]))]),
        lines("function", [Function::ProcExit, Function::Open, Function::SetAlarm].map(|function| function as u8)),
        lines("turn", [Turn::Preempted, Turn::OutOfMemory, Turn::StackOverflow, Turn::Aborted, Turn::Faulted]),
        lines("depths", [Event::LimitDepths(Depths { stack: 1, nesting: 2 })]),
        lines(
            "review",
            [
                FileCommand::DropPaths { point: bytes("m"), paths: vec![bytes("p")] },
                FileCommand::ReadChanged { point: bytes("m"), path: bytes("p"), offset: 1, length: 2 },
                FileCommand::ListOverlays,
            ],
        ),
        lines("jobs", [Request::KilledJobs]),
        lines("copy", [Operation::Copied, Operation::UnseenCopy, Operation::SawCopy]),
        lines("skim", [Operation::Skim { offset: 1, length: 2 }]),
        lines("transfer", [(Call::Transfer(Default::default(), http::Manner::of_fetch("POST")), received())]),
        lines("lock", [Operation::Lock { held: mount::LockLevel::Shared, wanted: mount::LockLevel::Exclusive }]),
        lines("arrange", [Event::Arrange { cwd: bytes("c"), writable: vec![bytes("w")] }]),
        lines(
            "command",
            [(
                Installed::Command { name: "n".into(), max_input: Some(1) },
                Call::Command { name: "n".into(), arguments: bytes("a"), input: bytes("i") },
                CommandResult { stdout: bytes("o"), stderr: bytes("e"), status: 1 },
            )],
        ),
        lines("shell", shell_records()),
        lines("python", [(Language::Python, Record::PythonVariables(bytes("p")))]),
        lines("blob-entry", blob_entries()),
        lines("blob-call", blob_calls()),
        lines("blob-record", blob_records()),
        lines("blob-block", [blob::BLOCK]),
        lines(
            "stream",
            [(
                Call::Stream(Default::default(), Default::default(), http::Streaming { connect_timeout: Some(1) }),
                Request::More(1),
            )],
        ),
        lines("body", body_pieces()),
    ];
    assert!(
        now.concat().lines().eq(include_str!("shape.txt").lines()),
        "the messages now encode as:\n{}",
        now.concat()
    );
}
