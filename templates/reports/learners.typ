// One or two pages per learner.
#import "common.typ": *
#let words = report.words
// The type shrinks with the amount of text, and long descriptions get the wider column.
#let described = report.skills.map(skill => skill.description.clusters().len()).sum(default: 0)
#let advised = report.skills.map(skill => skill.steps.at(2).clusters().len()).sum(default: 0)
#let reviewed = report.learners.any(learner => learner.review != ())
#let lines = report.skills.len() * if reviewed { 1.6 } else { 1 } + report.measures.len() + (described + advised) / 250
#show: style.with(report.title, size: if lines > 30 { 8pt } else if lines > 12 { 9pt } else { 10.5pt })
#set table(inset: (x: 5pt, y: if lines > 8 { 5pt } else { 9pt }))
#let share(characters) = 1fr * calc.clamp(characters / calc.max(report.skills.len(), 1) / 80, 1, 2.6)

#let about = report.skills.map(skill => table.cell(breakable: false, {
  text(weight: "bold", skill.name)
  if skill.description != "" { linebreak() + small(skill.description) }
}))
#let statuses = marks.zip(report.statuses).map(((mark, label)) => mark + h(4pt) + text(weight: "bold", label) + linebreak())

#let band(place) = if place != none {
  let (score, low, high) = place
  pdf.artifact(box(width: 100%, height: 8pt, {
    std.place(left + horizon, line(length: 100%, stroke: 0.6pt + rule))
    std.place(left + horizon, dx: low * 100%, line(length: (high - low) * 100%, stroke: 4pt + rgb("8fb4cb")))
    std.place(left + horizon, dx: score * 100% - 3.5pt, circle(radius: 3.5pt, fill: ink))
  }))
}

#for learner in report.learners {
  set page(footer: text(8pt, fill: soft, learner.name + if learner.about != "" { "  ·  " + learner.about }))
  head(learner.name, learner.about)
  if words.introduction != "" { par(words.introduction) }
  if learner.total != () or learner.outcomes != () {
    block(fill: wash, inset: 11pt, radius: 4pt, width: 100%, above: 14pt, {
      if learner.total != () {
        par(text(weight: "bold", learner.total.first()) + linebreak() + small(learner.total.last()))
      }
      for (name, outcome, caution, advice) in learner.outcomes {
        par(name + ": " + text(weight: "bold", outcome) + if caution != "" { linebreak() + small(caution) })
        for line in advice { par(line) }
      }
    })
  }
  if learner.scores != () {
    heading(level: 2, words.scores)
    let levels = learner.scores.any(row => row.at(2) != "")
    table(
      columns: (1.1fr, auto, auto, 1.1fr, if levels { 1.3fr } else { auto }),
      align: horizon,
      header(words.measure, words.score, if learner.scores.any(row => row.at(1) != "") { words.band }, none, if levels { words.level }),
      ..report.measures.zip(report.scales, learner.scores).map(((name, scale, (score, range, level, place))) => (
        text(weight: "bold", name) + if scale != "" { linebreak() + small(scale) }, score, range, band(place), level,
      )).flatten(),
    )
  }
  if learner.skills != () {
    heading(level: 2, words.skills)
    table(
      columns: (1.2 * share(described), 1fr, share(advised)),
      header(words.skill, words.result, words.next_step),
      ..learner.skills.enumerate().map(((place, (status, evidence))) => (
        about.at(place), statuses.at(status) + small(evidence), text(0.92em, report.skills.at(place).steps.at(status)),
      )).flatten(),
    )
  }
  if learner.review != () {
    heading(level: 2, words.review)
    for (name, line) in learner.review { par(text(0.88em, text(weight: "bold", name) + linebreak() + line)) }
  }
  if report.note != "" {
    heading(level: 2, words.how_to_read)
    text(0.9em, report.note)
  }
}
