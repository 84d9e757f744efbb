// A form's technical report.
#import "common.typ": *
#show: style.with(report.name, size: 10pt, numbered: true)

#head(report.name, "")
#for (number, (title, blocks)) in report.sections.enumerate(start: 1) {
  heading(level: 2, str(number) + "  " + title)
  for part in blocks {
    if "text" in part {
      par(if "small" in part { small(part.text) } else { part.text })
    } else {
      text(9pt, table(
        columns: part.head.len(),
        inset: (x: 7pt, y: 3.5pt),
        align: part.numeric.map(number => if number { end } else { start }),
        header(..part.head),
        ..part.rows.flatten(),
      ))
    }
  }
}
