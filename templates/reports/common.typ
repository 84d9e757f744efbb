// What all reports share. Everything in `report` is data: a string is shown as it is, never as markup.
#let report = json(bytes(sys.inputs.report))
#let (ink, soft, rule, blue, wash) = (rgb("1f2933"), rgb("4a5763"), rgb("c9d1d9"), rgb("0b5c8a"), rgb("f1f5f8"))

#let style(name, size: 10.5pt, flipped: false, numbered: false, body) = {
  set document(title: name)
  set text(
    font: ("Noto Sans", "Segoe UI", "Helvetica Neue", "Arial", "Noto Sans Arabic", "DejaVu Sans", "Libertinus Serif"),
    size: size,
    fill: ink,
    lang: report.language,
    dir: if report.right_to_left { rtl } else { ltr },
  )
  set page(
    paper: if report.paper == "a4" { "a4" } else { "us-letter" },
    flipped: flipped,
    margin: (x: 19mm, y: 17mm),
    numbering: if numbered { "1" },
  )
  set heading(outlined: false, bookmarked: false)
  show heading.where(level: 1): set text(size: 20pt, weight: "bold")
  show heading.where(level: 2): set text(size: 12pt, fill: blue)
  show heading.where(level: 2): set block(above: 17pt, below: 8pt)
  set table(stroke: (_, y) => (bottom: 0.6pt + rule), inset: (x: 5pt, y: 5pt))
  body
}

#let logo = if report.logo != "" {
  let picture = "<image width='720' height='240' preserveAspectRatio='xMaxYMin meet' href='data:image/png;base64," + report.logo + "'/>"
  let svg = "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='240'>" + picture + "</svg>"
  pdf.artifact(image(bytes(svg), format: "svg", height: 14mm))
}

#let small(body) = text(0.88em, fill: soft, body)

#let head(name, about) = {
  pagebreak(weak: true)
  let lines = {
    text(fill: soft, report.heading)
    heading(level: 1, name)
    text(fill: soft, (about, ..report.notices).filter(line => line != "").join("\n"))
  }
  if logo == none { lines } else { grid(columns: (1fr, auto), column-gutter: 12pt, lines, logo) }
}

#let header(..cells) = table.header(..cells.pos().map(small))

// The shapes tell the statuses apart on a black-and-white print. Their font comes with Typst.
#let marks = ("●", "◐", "○", "–", "×").map(mark => text(font: "DejaVu Sans Mono", fill: blue, 1.25em, mark))
