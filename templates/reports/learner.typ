// A page per learner. Everything in `report` is data: a string is shown as it is, never as markup.
#let report = json(bytes(sys.inputs.report))
#let (ink, soft, line-colour, blue) = (rgb("1f2933"), rgb("52606d"), rgb("d5dbe1"), rgb("0b5c8a"))

#set document(title: report.title)
#set text(
  font: ("Noto Sans", "Segoe UI", "Helvetica Neue", "Arial", "DejaVu Sans", "Libertinus Serif"),
  size: 10.5pt,
  fill: ink,
)
#set page(paper: "a4", margin: (x: 20mm, y: 18mm))
#show heading.where(level: 1): set text(size: 21pt, weight: "bold")
#show heading.where(level: 2): set text(size: 12pt, fill: blue)
#show heading.where(level: 2): set block(above: 20pt, below: 9pt)

// The shapes tell the statuses apart on a black-and-white print.
#let mark(fill, dash: none) = box(
  circle(radius: 4.5pt, fill: fill, stroke: (paint: blue, thickness: 1.1pt, dash: dash)),
  baseline: 1pt,
)
#let statuses = (
  "likely mastered": (mark(blue), "Likely mastered", "Keep using it on harder tasks."),
  "not sure": (
    mark(gradient.linear(blue, white).sharp(2)),
    "Not sure",
    "A few more questions would tell.",
  ),
  "not yet": (mark(white), "Not yet", "A good skill to work on next."),
  "not assessed": (mark(white, dash: "dotted"), "Not assessed", "Nothing can be said yet."),
  "not reported": (
    mark(white, dash: "dotted"),
    "Not reported",
    "This test does not measure it well enough.",
  ),
)

#let evidence(skill) = if skill.answered == 0 [No question answered] else [
  #skill.right right of #skill.answered answered#if skill.skipped > 0 [, and #skill.skipped skipped]
]

#for learner in report.learners {
  pagebreak(weak: true)
  text(fill: soft, (report.title, report.administration, report.date).filter(part => part != "").join("  ·  "))
  heading(level: 1, outlined: false, if learner.name != "" { learner.name } else [Learner #learner.id])
  if learner.name != "" { text(fill: soft)[ID #learner.id] }
  if report.simulated { par(text(fill: soft)[Simulated data: this is not a real learner.]) }
  v(4pt)
  block(fill: rgb("f1f5f8"), inset: 11pt, radius: 4pt, width: 100%, {
    if learner.score != "" [Total score: *#learner.score* points] else [Not assessed: no answers were recorded.]
    if report.provisional {
      par[These results are provisional: the analysis of this test is not settled yet.]
    }
  })

  heading(level: 2, outlined: false)[Skills]
  table(
    columns: (1.25fr, 1.1fr, 0.9fr),
    inset: (x: 0pt, y: if report.skills.len() > 7 { 5pt } else { 9pt }),
    column-gutter: 12pt,
    stroke: none,
    table.header(..([Skill], [Result], [Questions on this skill]).map(it => text(9pt, fill: soft, it))),
    ..report.skills.zip(learner.skills).map(((skill, own)) => {
      let (shape, label, advice) = statuses.at(own.status)
      (
        table.hline(stroke: 0.6pt + line-colour),
        table.cell(breakable: false)[*#skill.name* #if skill.description != "" [\ #text(9.5pt, fill: soft, skill.description)]],
        [#shape #h(3pt) *#label* \ #text(9.5pt, fill: soft, advice)],
        evidence(own),
      )
    }).flatten(),
    table.hline(stroke: 0.6pt + line-colour),
  )

  heading(level: 2, outlined: false)[How to read this]
  text(9.5pt)[
    Each result is an estimate from all of the answers together. A question can need more than one
    skill, and some questions are harder than others, so two learners with the same number right can
    get different results. Anyone can slip or guess on one test: read this beside their other work.
  ]
}
