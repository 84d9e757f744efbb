"""The words by which columns and rows are recognised, as regular expressions.

Headers are matched without case, spaces or punctuation; row labels without case.
"""

PERSON = (
    "student|stud|examinee|person|pupil|learner|candidate|participant|respondent|subject|user"
    "|case|testtaker|child|sis"
)
ID = (
    f"id|idnumber|({PERSON})(id|no|nr|number|num|code|#)|id[#1]|id({PERSON})|[spu]id|matricule"
    "|matrikelnummer|identifier|identifiant|username|rollno|学号|學號"
)
NAME = (
    f"({PERSON}|full|first|given|last|family|middle|recipient(first|last)|sur|fore|vor|nach)?name"
    "|nom|prénom|nombre|apellidos?|nome|naam|navn|namn|élève|姓名|氏名|이름|имя|фамилия"
)
FIRST_NAME = ".*(first|given|fore|vor)name|prénom|nombre"
VARIABLE = (
    "(quiz)?(gender|sex|class(room)?|school|grade(level)?|year|age|group|booklet|form"
    "|country|cnt|region|district|section|teacher|cohort|site|language|l1|ethnicity|race|ses|ell"
    "|esl|iep|frl|period|weight|wgt|totwgt|wave|attempt|female|male|(key|test)?version|classe|klasse|schule"
    "|école|sexe|geschlecht|sexo)(id|name|code|no)?"
)
TOTAL = (
    "(total|sum|raw|percent|pct|score|points|marks|earned|possible|ncorrect|nincorrect|numcorrect"
    "|average|mean|summe|gesamt|punkte|note|%|#)(score|points|pts|correct|marks|%)*|total[0-9]+"
)
PRIVATE = (
    ".*(email|ipaddress|latitude|longitude|phone|birth|timestamp|timetaken|duration).*"
    "|unnamed0|pass(ed)?|result|dob|date|time|comments?|notes|remarks?"
)
SPECIAL_ROWS = {
    "the key": (
        "(answer |scoring )?key( [a-z0-9])?|(correct|right) answers?|answers?|solutions?|cl[ée]"
        "|correct|corrig[ée]|lösung(en)?|clave|gabarito|sleutel"
    ),
    "the maximum points": (
        r"max(imum)?\.?( (points?|scores?|marks?|pts))?|(points|marks)( (possible|available))?"
        "|possible( points)?|out of|barème"
    ),
    "a summary": (
        "(.+ )?(average|avg)|((class|overall|group|item|grand) )?(mean|median|totals?|sum)( score)?"
        "|(%|percent|#|number) (correct|right)( answers)?|p.value|difficulty|sd|std ?dev|moyenne"
        "|durchschnitt|mittelwert|summe|gesamt|promedio|média|gemiddelde"
    ),
}
ALSO_NAMES = "key|max|sum|sd|mean|marks|cl[ée]"
