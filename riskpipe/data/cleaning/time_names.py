"""What a column's name suggests about follow-up. Names are often glued together, as `rfstime` is."""

import re
from enum import IntEnum
from functools import lru_cache

LONGEST_NAME = 40  # letters

_UNITS = {
    "hours": "hours?|hrs?",
    "days": "days?|tage",
    "weeks": "weeks?|wks?",
    "months": "months?|mos|mths?|mnths?|monate",
    "years": "years?|yrs?|jahre",
}
_TIME = "|".join([*_UNITS.values(), "time|zeit|tiempo|duration|durat|dur|length|len|period|date|dt|age"])
_FOLLOW_UP = (
    "follow(ed|up)?|fup?|fol|surv(ival)?|os|[dpre]fs|dss|tt[edfpr]|exit|stop|aval|atrisk|dox|eof"
    "|last(seen|contact|visit|known|alive|news|obs)"
)
_DEATH = "death|dead|died|dth|deceased|mortality|dod"
_ENDING = (
    f"{_DEATH}|relapsed?|recur(rence|red)?|progress(ion|ed)|cens(or(ed|ing)?)?|fail(ure)?|event|outcome"
    "|endpoint|(ltfu|lost)"
)
_UNTIL = f"{_FOLLOW_UP}|{_ENDING}|end|out|person|obs(erv(ed|ation))?"
_FILLER = "of|at|in|on|to|or|until|total|overall|free|first|study|disease|any|all|cause|vital|status"
_START = re.compile(
    r"entry|enter|enrol|start|begin|baseline|recruit|index|random|accept|inclu|join|trunc|diag|admi"
    r"|\b(in|doe|dx|bl|t 0|time 0|age 0)\b|^(age|time|date)in$"
)
_BEFOREHAND = re.compile(
    r"school|educ|sleep|smok|pack|since|\bper\b|prior|previous|before|history|exerci|activ|sitting|screen"
    r"|work|employ|resid|married|operat|surg|breastf|gestat|menarche|menopause|onset|birth"
)


class Hint(IntEnum):
    NONE = 0
    SOME_TIME = 1  # `wait_days`: a time, but of what?
    BARE_TIME = 2  # `duration`, `t2`
    THE_TIME = 3  # `time`, `years`: follow-up, if everyone has one
    FOLLOW_UP = 4  # `futime`, `exit_date`


@lru_cache(maxsize=1024)
def in_words(name: str) -> str:
    """`ageAtExit2` and `age_at_exit_2` alike, as lower-case words."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).lower()


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name).lower()


def _is_made_of(words: str, letters: str) -> bool:
    return len(letters) <= LONGEST_NAME and bool(re.fullmatch(f"({words})+", letters))


def _own_words(outcome: str) -> str:
    words = [word for word in in_words(outcome).split() if len(word) > 2 and word.isalpha()]
    return "|".join(word for word in words if word != "status") or "(?!)"


def hint(name: str, outcome: str) -> Hint:
    letters, words, own = _letters(name), in_words(name), _own_words(outcome)
    has_time = re.search(rf"\b({_TIME})\b|time|(days|weeks|months|years|yrs|date|age)$|^age", words)
    if _is_made_of(f"{_TIME}|{_UNTIL}|{own}|{_FILLER}", letters):
        if re.search(_FOLLOW_UP, re.sub(f"{_TIME}|{_FILLER}", "", letters)) or re.search(_FOLLOW_UP, words):
            return Hint.FOLLOW_UP
        if re.search(_TIME, letters) and re.search(f"{_UNTIL}|{own}", letters):
            return Hint.FOLLOW_UP
        if re.fullmatch("time|(time(in)?)?(days|weeks|months|years)", letters):
            return Hint.THE_TIME
        if _is_made_of(f"{_TIME}|{_ENDING}|study|in|on|total", letters):
            return Hint.BARE_TIME
    if re.fullmatch("[a-z]time", letters):
        return Hint.FOLLOW_UP
    if re.fullmatch(f"t[a-z]?|p(y|yrs?|years?)|spell|los|[a-z]{{1,2}}({own})|({own})[a-z]{{1,2}}", letters):
        return Hint.BARE_TIME
    return Hint.SOME_TIME if has_time and not _BEFOREHAND.search(words) else Hint.NONE


def shares_a_word(name: str, outcome: str) -> bool:
    return bool(re.search(_own_words(outcome), _letters(name)))


def names_a_start(name: str) -> bool:
    return bool(_START.search(in_words(name)))


def names_late_entry(name: str) -> bool:
    letters = _letters(name)
    is_plain = _is_made_of(f"{_TIME}|{_FILLER}|t|entry|enter|start|trunc(ation)?", letters)
    return is_plain and bool(re.search("entry|enter|start|trunc", letters))


def names_a_birth(name: str) -> bool:
    return bool(re.search(r"birth|\b(dob|born|bdate|brthdtc?)\b", in_words(name)))


def names_an_age(name: str) -> bool:
    return bool(re.search(r"\bage(?!n[ct])|\b(entry|exit|start|end|death)age\b", in_words(name)))


def is_plain_age(name: str) -> bool:
    return names_an_age(name) and _is_made_of("age|at|in|years|yrs|baseline|entry|index", _letters(name))


def names_a_death(name: str) -> bool:
    return bool(re.search(_DEATH, _letters(name)))


def names_an_ending(name: str) -> bool:
    """Such as `relapse` or `cause_of_death`, and not `father_died` or `heart_failure`."""
    letters = _letters(name)
    is_plain = _is_made_of(f"{_ENDING}|{_FOLLOW_UP}|{_FILLER}|alive", letters)
    return is_plain and bool(re.search(f"{_ENDING}|{_FOLLOW_UP}|vital|alive", letters))


def unit_in(text: str) -> str:
    words = in_words(text)
    found = [unit for unit, names in _UNITS.items() if re.search(rf"\b(fu|surv|os|p)?({names})\b", words)]
    return found[0] if len(found) == 1 else ""
