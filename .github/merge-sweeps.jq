# Joins the JSON reports of a sweep's shards. Fails on a missing shard, a violation, or what no shard ever reached.
def in_every_shard(list): [.[] | list // []] | reduce .[1:][] as $other (.[0] // []; . - (. - $other));

{
  runs: map(.runs) | add,
  problems: [
    (select(length != $shards) | "\(length) of \($shards) shards reported"),
    (.[] | select(.runs == 0 or .interrupted) | "a shard ran nothing, or was cut short"),
    (.[].scenarios[] | select(.error) | "\(.name): \(.error)"),
    (.[].scenarios[] | .name as $name | .failures[] | "\($name) breaks \(.invariant) on seed \(.seed)"),
    (in_every_shard(.never_exercised)[] | "the invariant \(.) was never exercised")
  ]
}
| if .problems == [] then . else .problems | join("\n") + "\n" | halt_error(1) end
