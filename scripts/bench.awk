# Turns the output of go test -bench into Markdown tables.

/^cpu:/ { cpu = substr($0, 6) }
/^Benchmark/ {
  name = substr($1, 10)
  sub(/-[0-9]+$/, "", name)
  names[++count] = name
  for (i = 3; i < NF; i += 2) value[name, $(i + 1)] = $i
  value[name, "ms"] = value[name, "ns/op"] / 1e6
}

# span sets lo and hi to the extremes of a metric over the benchmarks that match.
function span(pattern, metric, format,   i, v, found) {
  for (i = 1; i <= count; i++) {
    if (names[i] !~ pattern || !((names[i], metric) in value)) continue
    v = value[names[i], metric] + 0
    if (!found || v < lo) lo = v
    if (!found++ || v > hi) hi = v
  }
  if (!found) {
    lo = hi = ""
    return "not measured"
  }
  return sprintf(format, lo) == sprintf(format, hi) ? sprintf(format, lo) : sprintf(format " to " format, lo, hi)
}

# target judges the figures of the latest span.
function target(work, figures, bound, limit,   met) {
  met = lo != "" && (bound == "at least" ? lo >= limit + 0 : hi <= limit + 0)
  printf "| %s | %s %s | %s | %s |\n", work, bound, limit, figures, met ? "yes" : "**no**"
}

function speed(work, pattern, limit) { target(work, span(pattern, "x-ValidString", "%.2f"), "at least", limit) }
function cost(work, pattern, limit) { target(work, span("^RoundTrip/typed/" pattern, "%over-bare", "%+.1f%%"), "at most", limit) }

function slowest(work, pattern,   small) {
  span(pattern ".*/64KiB", "MB/s", "%.0f")
  small = lo
  span(pattern ".*/1MiB", "MB/s", "%.0f")
  target(work, sprintf("%.0f at 64 KiB, %.0f at 1 MiB", small, lo), "at least", "50 MB/s")
}

function over(pattern) { return span("^RoundTrip/" pattern, "%over-bare", "%+.0f%%") }
function row(work, figures) { printf "| %s | %s |\n", work, figures }

function heading(title, columns,   rule) {
  rule = columns
  gsub(/[^|]+/, "---", rule)
  printf "\n## %s\n\n%s\n%s\n", title, columns, rule
}

function kind(work, name) { row(work, over(name "/fra/500B") " | " over(name "/fra/20480B")) }

function script(work, pattern) {
  row(work, span("^Text/" pattern "/", "x-ValidString", "%.2f") " | " span("^PerRuneFilter/" pattern "/", "x-ValidString", "%.2f"))
}

END {
  ascii = "(ascii|code|english)"
  latin = "(french|german|spanish|polish|turkish|vietnamese|yoruba|persian|emoji)"
  other = "(russian|greek|arabic|hebrew|chinese|japanese|korean|hindi|bengali|tamil|malayalam|sinhala|thai|burmese|amharic)"
  print "Processor: " cpu

  heading("Targets", "| Work | Target | Measured | Met |")
  speed("`Mark`, ASCII prose and code, LF", "^Mark/(ascii|code)/", 0.25)
  speed("the same with CRLF", "^Mark/(ascii|code)-crlf/", 0.25)
  speed("`Mark`, accented Latin, Persian, dense emoji", "^Mark/" latin "/", 1)
  speed("`Mark`, other scripts", "^Mark/" other "/", 1.5)
  speed("`Text`, ASCII", "^Text/(ascii|code)/", 0.125)
  speed("`Text`, accented Latin, Persian, dense emoji", "^Text/" latin "/", 0.5)
  speed("`Text`, other scripts", "^Text/" other "/", 0.75)
  target("allocations, clean input", span("^(Mark|Text)/", "allocs/text", "%.0f"), "at most", 0)
  target("allocations, other input with no work for NFC", span("^Worst/[A-Za-z]+/[^n]", "allocs/op", "%.0f"), "at most", 2)
  slowest("worst input with no work for NFC", "^Worst/[A-Za-z]+/[^n]")
  slowest("worst input for NFC, which only `Text` applies", "^Worst/Text/nfc")
  cost("whole cordon, typed tool, 500 bytes", ".*/500B/", "+25%")
  cost("20 KiB, 10 tools", ".*/20480B/10tools", "+5%")
  cost("20 KiB, 500 tools", ".*/20480B/500tools", "+5%")
  cost("300 KiB and 1 MiB", ".*/(307200|1048576)B/", "+3%")
  target("extra memory there, times the result", span("^RoundTrip/typed/", "x-extra-memory", "%.1f"), "at most", 3)
  target("`Protect`", span("^Protect", "µs/server", "%.1f µs"), "at most", "5 µs")

  heading("`Text` beside a per-rune filter", "| Script | `Text` | Filter |")
  script("ASCII and English", ascii)
  script("accented Latin, Persian, dense emoji", latin)
  script("other scripts", other)

  heading("Other round trips", "| Over bare | 500 bytes | 20 KiB |")
  kind("text-only result", "text")
  kind("error result", "error")
  kind("many short records", "records")
  kind("`envelope.Respond`", "respond")
  kind("a hidden character on every line", "dirty")
  kind("resource", "resource")
  kind("restoring a marker on every line of an argument", "arguments")
  kind("stateless HTTP", "http")
  row("confirmed call, which takes two round trips", over("confirmed") " |")

  heading("Other figures", "| Work | Measured |")
  row("bare round trip, 500 bytes", span("^RoundTrip/typed/.*/500B", "bare-µs", "%.0f µs"))
  row("bare round trip, 20 KiB", span("^RoundTrip/typed/.*/20480B", "bare-µs", "%.0f µs"))
  row("extra memory, times the result, with a hidden character on every line of 300 KiB", span("^RoundTrip/dirty/", "x-extra-memory", "%.1f"))
  row("`tools/list` over bare, 10 tools", over("list/.*/10tools"))
  row("`tools/list` over bare, 500 tools", over("list/.*/500tools"))
  row("`norm` alone, on accents that never repeat", span("^NormAlone", "MB/s", "%.0f MB/s"))
  row("digest of 1,000 tools, listing included, times `ListTools`", span("^Digest/ListTools", "x-listing", "%.2f"))
  row("the same, times a listing that the client does not validate", span("^Digest/wire", "x-listing", "%.2f"))
  row("added to a call by a client's `Pin`, 20 tools", span("^PinnedCall", "µs/call", "%.0f µs"))
  row("memory kept after a million unanswered prompts", span("^MillionPrompts", "B-kept", "%.0f bytes"))

  heading("The examples, on 10,000 pages", "| Work | Measured |")
  row("search, median, from rare words to the commonest", span("^Search/", "median-ms", "%.1f ms"))
  row("indexing", span("^Index", "seconds", "%.1f s") ", " span("^Index", "x-1000-pages", "%.1f") " times as long as 1,000 pages")
  row("Hugo server, start", span("^LargeSite/start$", "ms", "%.0f ms"))
  row("Hugo server, each read tool", span("^LargeSite/(get|list|search)_", "ms", "%.0f ms"))
  row("Hugo server, start and first `get_backlinks`", span("^LargeSite/start.", "ms", "%.0f ms"))
}
