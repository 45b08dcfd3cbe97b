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
def with(target; update): target |= update;
def filter(wanted): map(select(wanted));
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
def filename: input_filename;
def document_index: _host("document");
def documentIndex: _host("document");
def di: _host("document");
def file_index: _host("file");
def fileIndex: _host("file");
def fi: _host("file");
def now: now | todate;
def _row($separator): [., $separator] | _host("row");
def _merge_appending($more):
  def merge($more):
    if type == "object" and ($more | type) == "object" then reduce ($more | keys_unsorted[]) as $key (.; .[$key] |= merge($more[$key]))
    elif type == "array" and ($more | type) == "array" then . + $more
    else $more end;
  merge($more);
