"""The little that can be told of a short text in an unknown language."""

import re
import unicodedata

_SUCCESS = re.compile(
    r"\b(added|applied|booked|cancell?ed|changed|complete|completed|confirmed|created|deleted|done"
    r"|ordered|placed|published|removed|reserved|saved|sent|submitted|subscribed|success\w*|thanks?"
    r"|updated)\b|^\W*(ok|okay|set|put|[a-z]{2,}[^e\W]ed|(open|navigat|show|switch)ing)\b|^[✅✔✓]"
    r"|gespeichert|hinzugefügt|erfolg|enregistré|ajouté|succès|guardad|añadid|agregad|éxito|sucesso"
    r"|salv[oa]|сохран[её]н|добавлен|успе[шх]|成功|已(保存|添加)|完了|(保存|追加)しました|완료|저장되",
    re.IGNORECASE,
)
_ENGLISH = re.compile(
    r"\b(the|is|are|was|were|has|have|to|of|and|for|with|your?|it|at|from|this|that|there|not)\b",
    re.IGNORECASE,
)
_FOREIGN = re.compile(
    r"\b(der|die|das|ist|sind|nicht|keine?n?|und|wurde|bitte|leider|ein|eine|zu|mit|für|nur|noch"
    r"|le|la|les|est|pas|une?|des|du|vous|votre|aucune?|el|los|las|se|está|del|por|para|que|hay|su"
    r"|não|foi|em|il|non|è|di|che|het|een|niet|geen|van|nie|jest|się|inte|är|och|ikke|er|ei"
    r"|tidak|yang|dan|bir|için|değil)\b",
    re.IGNORECASE,
)


def says_success(text: str) -> bool:
    return bool(_SUCCESS.search(text))


def is_foreign(text: str) -> bool:
    """Whether it is a sentence, and not an English one."""
    letters = [letter for letter in text if letter.isalpha()]
    accented = [letter for letter in letters if not letter.isascii()]
    other_script = [c for c in accented if not unicodedata.name(c, "").startswith("LATIN")]
    english = len(_ENGLISH.findall(text))
    if english:
        return len(_FOREIGN.findall(text)) > english or 2 * len(other_script) > len(letters)
    return len(other_script) > 1 or (
        len(text.split()) > 1 and bool(accented or _FOREIGN.search(text))
    )
