// Results by group, for a school or a programme.
#import "common.typ": *
#let (words, count) = (report.words, report.columns.len())
#show: style.with(words.school_title, size: if count > 7 { 8pt } else { 10pt }, flipped: count > 6)

#head(words.school_title, "")
#par(words.school_note)
#par(small(report.notes.join(" ")))
#table(
  columns: (2fr, auto) + (1fr,) * count,
  align: (x, _) => if x == 0 { start } else { end },
  header(words.group, words.size, ..report.columns.map(name => text(hyphenate: true, name))),
  ..report.rows.map(row => {
    let own = text.with(weight: if row.depth < 2 { "bold" } else { "regular" })
    let cells = if row.cells != none { row.cells } else if count > 0 { table.cell(colspan: count, align: center, small(words.suppressed)) } else { () }
    (h(row.depth * 9pt) + own(row.name), row.size, cells)
  }).flatten(),
)
