# Builtins that are written in jq. Each starts on a line of its own, and is parsed only when it is called.
# Calls are inlined, so a definition may recurse only through an inner one.

def map(f): [.[] | f];
def map_values(f): .[] |= f;
def select(f): if f then . else empty end;
def with_entries(f): [to_entries[] | f] | from_entries;
def add(f): reduce f as $term (null; . + $term);
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);
def error(value): value | error;
def halt_error: halt_error(5);
def debug(messages): [messages | debug] as $shown | .;

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(_is("boolean"));
def numbers: select(_is("number"));
def strings: select(_is("string"));
def arrays: select(_is("array"));
def objects: select(_is("object"));
def iterables: select(_is("array") or _is("object"));
def scalars: select(_is("array") or _is("object") | not);
def isfinite: _is("number") and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);

def first: .[0];
def last: .[-1];
def nth($position): .[$position];
def range($end): range(0; $end; 1);
def range($start; $end): range($start; $end; 1);
def limit($count; source):
  if $count < 0 then error("limit doesn't support negative count")
  elif $count == 0 then empty
  else _window(0; $count - 0; source) end;
def skip($count; source):
  if $count < 0 then error("skip doesn't support negative count") else _window($count - 0; null; source) end;
def nth($position; source):
  if $position < 0 then error("nth doesn't support negative indices") else first(skip($position; source)) end;
def isempty(source): first(source | true) // false | not;
def any(source; test): first(source | test | select(.) | true) // false;
def all(source; test): any(source; test | not) | not;
def any(test): any(.[]; test);
def all(test): all(.[]; test);
def any: any(.[]; .);
def all: all(.[]; .);
def IN(candidates): . as $wanted | any(candidates; . == $wanted);
def IN(source; candidates): any(source == candidates; .);

def until(done; advance): def loop: if done then . else advance | loop end; loop;
def while(alive; advance): def loop: select(alive) | ., (advance | loop); loop;
def repeat(source): def loop: source, loop; loop;
def recurse(children): def visit: ., (children | visit); visit;
def recurse(children; wanted): recurse(children | select(wanted));
def walk(f): def visit: if _is("array") then map(visit) elif _is("object") then map_values(visit) end | f; visit;
def combinations:
  . as $lists
  | def extend: length as $taken | if $taken == ($lists | length) then . else . + ($lists[$taken][] | [.]) | extend end;
  [] | extend;
def combinations($count): [range($count) as $copy | .] | combinations;
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];

def sort_by(key): _sort_by(map([key]));
def group_by(key): _group_by(map([key]));
def unique_by(key): group_by(key) | map(first);
def min_by(key): _min_by(map([key]));
def max_by(key): _max_by(map([key]));
def flatten: flatten(infinite);
def index($sought): indices($sought) | first;
def rindex($sought): indices($sought) | last;
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;
def JOIN($index; key): [JOIN($index; .[]; key)];

def del(targets): delpaths([path(targets)]);
def paths: path(.[]? | ..);
def paths(wanted): path(.[]? | .. | select(wanted));
def pick(targets): . as $whole | reduce path(targets) as $path (null; setpath($path; $whole | getpath($path)));
def tostream:
  def events($path):
    if first(.[]? | true) // false
    then keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]]
    else [$path, .] end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then [null, false] end)
    | ($event[0] | length) as $depth
    | if $event | has(1) then setpath([0] + $event[0]; $event[1]) | .[1] = ($depth == 0) else .[1] = ($depth == 1) end;
    select(.[1])[0]);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

def trimstr($affix): ltrimstr($affix) | rtrimstr($affix);
def test($pattern): ($pattern | _pattern_and_flags) as [$regex, $flags] | test($regex; $flags);
def match(regex; flags): _matches(regex; flags)[];
def match($pattern): ($pattern | _pattern_and_flags) as [$regex, $flags] | match($regex; $flags);
def capture(regex; flags): _named_groups(regex; flags)[][2];
def capture($pattern): ($pattern | _pattern_and_flags) as [$regex, $flags] | capture($regex; $flags);
def scan($regex; $flags): _scan($regex; "g" + $flags)[];
def scan($regex): scan($regex; null);
def split($regex; $flags): _split($regex; $flags + "g");
def splits($regex; $flags): split($regex; $flags)[];
def splits($regex): split($regex; null)[];
def sub($regex; replacement; $flags): _splice(_named_groups($regex; $flags) | map(.[2] |= [replacement]))[];
def sub($regex; replacement): sub($regex; replacement; null);
def gsub($regex; replacement; $flags): sub($regex; replacement; $flags + "g");
def gsub($regex; replacement): sub($regex; replacement; "g");

def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;
