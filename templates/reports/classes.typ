// For a teacher: each class at a glance, who to teach what, and the grid.
#import "common.typ": *
#let words = report.words
#let first = report.classes.first()
#let wide = first.skills.len() + 1.5 * first.columns.len()
#show: style.with(words.class_title, size: 10pt, flipped: wide > 8)

#let names(title, skills, field) = {
  heading(level: 2, title)
  for skill in skills.filter(skill => not skill.vague) {
    par({
      text(weight: "bold", skill.name)
      if field == "teach" and skill.advice != "" and skill.teach != "" { h(6pt) + small(skill.advice) }
      linebreak()
      if skill.at(field) == "" { small(words.nobody) } else { skill.at(field) }
    })
  }
}

#for class in report.classes {
  head(class.name, words.class_title + "  ·  " + class.about)
  heading(level: 2, words.overview)
  if class.skills != () {
    table(
      columns: (1fr,) + (auto,) * 4,
      align: (start,) + (center,) * 4,
      header(words.skill, ..range(4).map(n => marks.at(n) + " " + report.statuses.at(n))),
      ..class.skills.map(skill => (
        skill.name,
        if skill.vague { table.cell(colspan: 4, small(words.not_reported_step)) } else { skill.counts.map(str) },
      )).flatten(),
    )
  }
  if class.scores != () {
    table(columns: (auto, auto, 1fr), header(words.measure, words.mean, if class.scores.any(row => row.last() != "") { words.level }), ..class.scores.flatten())
  }
  for (name, rows) in class.outcomes {
    table(
      columns: (1.3fr, auto, auto, 3fr),
      align: (start, end, end, start),
      header(name, words.size, words.share, none),
      ..rows.map(((outcome, count, share, who)) => (text(weight: "bold", outcome), count, share, small(who))).flatten(),
    )
  }
  if class.skills.any(skill => not skill.vague) {
    names(words.teach_together, class.skills, "teach")
    names(words.more_evidence, class.skills, "unsure")
  }
  if class.wrong_answers != () {
    heading(level: 2, words.wrong_answers)
    list(..class.wrong_answers)
  }
  pagebreak()
  heading(level: 2, words.grid + "  ·  " + class.name)
  if class.skills != () {
    let shown = if class.skills.any(skill => skill.vague) { 5 } else { 4 }
    par(small(range(shown).map(n => marks.at(n) + " " + report.statuses.at(n)).join(h(14pt))))
  }
  text(if wide > 12 { 7.5pt } else { 9.5pt }, hyphenate: true, table(
    columns: (1.8fr,) + (1fr,) * class.skills.len() + class.columns.map(column => if column.any(cell => cell.len() > 34) { 3.6fr } else if column.any(cell => cell.len() > 11) { 1.9fr } else { 1.4fr }),
    align: (x, _) => horizon + if x == 0 { start } else { center },
    inset: (x: 3pt, y: 4pt),
    header(words.name, ..class.skills.map(skill => skill.name), ..class.columns.map(array.first)),
    ..class.names.enumerate().map(((row, name)) => (
      name, class.statuses.at(row).map(status => marks.at(status)), class.columns.map(column => column.at(row + 1)),
    )).flatten(),
  ))
}
