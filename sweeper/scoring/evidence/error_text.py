"""Tells text that reports a failure from text that only speaks of one, by how it opens."""

import re

_LONGEST_NOTICE = 400
_DRESSING = re.compile(
    r"^(?:<(?:head|style|script)\b.*?</(?:head|style|script)>|<[^>]*>|[^\w❌⛔🚫])*", re.S | re.I
)
_END = r"\s*(?:$|[\n.!:;,(<]|[-–—] )"

_REASON_PHRASE = (
    r"bad request|unauthori[sz]ed|unauthenticated|forbidden|not found|too many requests"
    r"|internal (?:server )?error|bad gateway|service unavailable|gateway time-?out"
)
_FOREIGN = r"fehler|erreur|errore|erro|fout|błąd|ошибка|hata|エラー|错误|錯誤|오류"
# These name a subject as often as an action: "Error handling in Go", "Error tracking is on".
_TOPICS = r"handling|tracking|reporting|logging|monitoring|checking|correcting|messaging"
_LINKS = r"in|is|are|was|has|for|with|and|of|on|off|enabled|disabled|turned|means|can|guide"

# Whatever follows, as a stack trace may.
_LABELLED = re.compile(
    rf"""(?:(?:uncaught|fatal)\s+)?(?:[a-z]*error|[a-z]*exception|err|fatal|failed|failure|{_FOREIGN})
        (?:\s*[(\[][^)\]]{{1,30}}[)\]]|\s+\#?\w*\d+)?[*_]*\s*(?:$|[:：!\]]|\.(?:\s|$)|[-–—]\s)
        (?!\s*(?:0|none|null|false)\s*(?:$|[,;\n]))
    | error\s+(?:occurred|while|when|during|trying)\b
    | error\s+(?:in|on|from|with)\s[^:\n]{{1,40}}:
    | error\s+(?!(?:{_TOPICS})\b)\w+ing\b(?!\s+(?:is|are|was|has|enabled|disabled)\b)
    | error\s+(?:{_TOPICS})\s+(?!(?:{_LINKS})\b)(?-i:[a-z])[^:.\n]{{0,40}}:
    | failed\s+to\s
    | (?:an?\s+(?:\w+\s+){{0,2}}error\s+(?:has\s+)?occurred|there\s+was\s+(?:an\s+error|a\s+problem))
    | something\s+went\s+wrong
    | (?:(?:error|http)\s+)?(?:[45]\d\d\W+)?(?:{_REASON_PHRASE.replace(" ", "[ ]")}){_END}
    | http\s+(?:error\W*)?(?:status\W*)?[45]\d\d{_END}
    """,
    re.I | re.X,
)
_SUBJECT = r"(?!(?:no|none|nothing|zero)\b)(?:[^\W\d][\w'’-]*\s+){1,3}"
_FOREIGN_FAILURE = (
    r"konnten?\s[^.]{0,60}\bnicht\b|(?<!\d\s)fehlgeschlagen|fehler\s(?:beim|ist\saufgetreten)|ein\sfehler"
    r"|n['’](?:a|ont)\spas\s(?:pu|été)|nicht\s(?:gefunden|möglich)|\ba\séchoué|^échec|une\serreur|erreur\slors|introuvable"
    r"|no\sse\s(?:pudo|ha\spodido)|(?:ocurrió|producido)\sun\serror|^error\sal\s|ocorreu\sum\serro|^erro\sao\s|^falha\s"
    r"|non\sè\sstato\spossibile|\bis\smislukt|nie\sudało\ssię|не\sудалось|произошла\sошибка"
    r"|失敗しました|できませんでした|ことができません|エラーが発生|실패했|오류가\s발생|发生错误|出错了"
)
# Only in a short notice, since an article may open with these too.
_NOTICE = re.compile(
    rf"""[❌⛔🚫](?!.*[✅✔✓])
    | (?:(?:sorry|oops|unfortunately)\W+)?(?:(?:i|we)\s+(?:(?:was|were|am|are)\s+)?)?
        (?:could\s*n[o'’]t|can\s*n?[o'’]t|unable\s+to)\s+(?!find\s+any|wait\b)(?![^.]*\?)
    | (?:sorry|oops|unfortunately)\b.{{0,60}}\b(?:went\s+wrong|failed|error|trouble|unavailable|try\s+again)
    | (?:invalid|unknown|unsupported|unrecogni[sz]ed)\s+(?-i:[a-z_]+(?:[ _][a-z_]+)?|[A-Z]{{2,}})(?<!(?<!undefin)ed)(?<![^su]s)
        (?:{_END}|\s+["'“`])
    | missing\s+(?:required|parameter|argument|field)\b(?!s?\s*:\s*(?:0|none))
    | (?:access|permission)\s+denied | not\s+(?:authenticated|authori[sz]ed|implemented)
    | (?:please|you\s+(?:must|need\s+to))\s+(?:be\s+)?(?:log|sign)(?:g?ed)?[ -]?in\b
    | (?:please|you\s+(?:must|need\s+to|have\s+to))\s+(?:first\s+)?(?:provide|specify|pick|choose|select|enter|fill)\s
    | no\s+se\s+(?:pudo|puede)|não\s+foi\s+possível|impossible\s+d[e'’]|impossibile\s|не\s+удалось|无法
    | (?:authentication|login|sign-in)\s+(?:is\s+)?required | (?:your\s+)?session\s+(?:has\s+)?expired
    | {_SUBJECT}(?:failed|timed\s+out)(?:{_END}|\s+(?:with|because|due|to)\b)(?!\s*\d+\s*(?:$|[,;]))
    | (?!(?:no|last|latest|standard|mean|margin)\b)[a-z]+\s+error\s*(?:$|[:!.])(?!\s*(?:[\d±]+[\d.]*\s*%?\s*$|none))
    | (?!(?:no|none|nothing)\b)[^\n.:,]{{1,80}}\s(?:not\s+found|does\s*n[o'’]t\s+exist)(?:\s+(?:in|on|for)\s[^\n.]*)?(?:$|[.:!])
    | \w+\s+is\s+required\.?$
    | [^\n]{{0,12}}(?:失败|失敗しました)(?:$|[:：，。！])
    | (?:申し訳[^。]{{0,10}}。)?[^\n.。]{{0,100}}(?:{_FOREIGN_FAILURE})
    | [\w.$]+\s+is\s+not\s+(?:a\s+function|defined|iterable)$ | unexpected\s+(?:token|end\s+of\s+json)
    | [^\n]{{0,80}}[$€£]\s?(?-i:NaN|undefined)\b | [^\n]{{0,40}}object\s(?:Object|Promise)\]\W*$
    """,
    re.I | re.X | re.S,
)
_COMPLAINT = re.compile(
    r"(?<!no )(?<!0 )(?<!without )\b(invalid|failed|error|incorrect|went wrong|denied|is required"
    r"|declined|fehler|ungültig\w*|erreur|invalide|inválid[oa]|erro|errore|ошибка)\b|エラー|失敗|错误|失败|오류|실패",
    re.I,
)


_LOG_LINE = re.compile(r"\W*(?:\d|(?:info|warn(?:ing)?|debug|error|notice|trace)\b)", re.I)
_STACK_FRAME = re.compile(r"\s+at\s|\s+File\s|\S*@\S+:\d+|caused by", re.I)


def is_log(text: str) -> bool:
    """Whether it goes on after its first line as a log does, and not as a stack trace."""
    rest = [line for line in text.strip().splitlines()[1:50] if line.strip()]
    entries = [line for line in rest if not _STACK_FRAME.match(line)]
    return any(map(_LOG_LINE.match, entries)) or len(entries) > 1


def is_complaint(notice: str) -> bool:
    """For what a page shows in an alert, which is never an article."""
    return reads_as_error(notice) or bool(_COMPLAINT.search(notice))


def reads_as_error(text: str) -> bool:
    opening = _DRESSING.sub("", text[:2000], count=1).strip()
    if _LABELLED.match(opening):
        return True
    return len(opening) <= _LONGEST_NOTICE and bool(_NOTICE.match(opening))
