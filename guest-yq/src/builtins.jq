# Where yq's builtins differ from jq's. Inside these definitions, names have jq's meaning.

def _add($left; $right): [$left, $right] | _host("add");
def _add_to(target; $right): target |= ([., $right] | _host("add"));
def _equal($left; $right): [$left, $right] | _host("equal");
def _unequal($left; $right): [$left, $right] | _host("equal") | not;
def keys: keys_unsorted;
def has($key): (has($key))? // false;
def length: if type == "number" or type == "boolean" then tostring end | length;
def tag: {string: "!!str", object: "!!map", array: "!!seq", boolean: "!!bool", null: "!!null"}[type]
  // if tostring | test("^-?[0-9]+$") then "!!int" else "!!float" end;
def type: {string: "!!str", object: "!!map", array: "!!seq", boolean: "!!bool", null: "!!null"}[type]
  // if tostring | test("^-?[0-9]+$") then "!!int" else "!!float" end;
def kind: {object: "map", array: "seq"}[type] // "scalar";
def any_c(test): any(test);
def all_c(test): all(test);
def pick($keys):
  . as $whole | [$keys[] | select(in($whole))]
  | if $whole | type == "array" then map($whole[.]) else map({key: ., value: $whole[.]}) | from_entries end;
def omit($keys): delpaths([$keys[] | [.]]);
def unique: to_entries | unique_by(.value) | sort_by(.key) | map(.value);
def unique_by(key): to_entries | unique_by(.value | key) | sort_by(.key) | map(.value);
def group_by(key): to_entries | group_by(.value | key) | sort_by(.[0].key) | map(map(.value));
def sort_keys(targets):
  reduce path(targets) as $path (.; getpath($path) |= if type == "object" then to_entries | sort_by(.key) | from_entries end);
def upcase: ascii_upcase;
def downcase: ascii_downcase;
def to_number: tonumber;
def to_string: tostring;
def sub($regex; $replacement):
  tostring as $text
  | reduce ([$text | match($regex; "g")] | reverse[]) as $match ($text;
      .[:$match.offset]
      + ($replacement | gsub("\\$\\{?(?<group>[0-9]+)\\}?"; [$match, $match.captures[]][.group | tonumber].string))
      + .[$match.offset + $match.length:]);
def strenv($name): env[$name] // "";
def env($name): env[$name] // error("value for env variable '\($name)' not provided in env()") | _host("from_yaml");
def envsubst: gsub("\\$\\{(?<braced>\\w+)\\}|\\$(?<bare>\\w+)"; env[.braced // .bare] // "");
def load($file): $file | _file | _host("from_yaml");
def load_str($file): $file | _file;
def from_yaml: _host("from_yaml");
def to_yaml: _host("to_yaml");
def from_json: fromjson;
def to_json: _host("to_json");
def tojson: _host("to_json");
def to_json($indent): if $indent == 0 then tojson else _host("to_json") end;
def explode(targets): _host("explode");
def split_doc: _host("split");
def splitDoc: _host("split");
def now: now | todate;
def _row($separator): [., $separator] | _host("row");
def _merge($left; $right; $flags):
  def flagged($flag): $flags | contains($flag);
  def merge($more):
    if type == "object" and ($more | type) == "object" then
      reduce ($more | keys_unsorted[]) as $key (.;
        if has($key) then .[$key] |= merge($more[$key]) elif flagged("?") then . else .[$key] = $more[$key] end)
    elif type == "array" and ($more | type) == "array" and flagged("+") then . + $more
    elif type == "array" and ($more | type) == "array" and flagged("d") then
      reduce ($more | keys[]) as $position (.; .[$position] |= merge($more[$position]))
    elif flagged("n") and . != null then .
    else $more end;
  $left
  | if $right == null then .
    elif . == null or type == "array" or ($flags != "" and type == "object") then merge($right)
    else . * $right end;
def _member($key; $position): if type == "array" then .[$position] else .[$key]? end;
def _last($values): $values[-1];
def _has_any($values): $values != [];

# A path starts with the numbers of the file and of the document.
def _file_index($path): $path[0];
def _document_index($path): $path[1];
def _path_in_document($path): $path[2:];
def _key($path): $path[2:][-1:][];
def _parent($path): $path[:-1] | select(length >= 2);
def _with_value($files; $path): . as $value | $files | setpath($path; $value);
