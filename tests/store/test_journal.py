import pytest
from pydantic import BaseModel

from sweeper.model.errors import SweeperError
from sweeper.store.journal import Journal


class Note(BaseModel):
    text: str


NOTES = [Note(text=text) for text in ("plain", 'é🍕 "}\n', "a\u2028b\x85")]


async def append(journal, notes):
    async with journal.appender() as appender:
        for note in notes:
            await appender.append(note)


async def test_a_journal_cut_at_any_byte_keeps_every_whole_record(tmp_path):
    journal = Journal(tmp_path / "notes.jsonl", Note)
    await append(journal, NOTES)
    whole = journal.path.read_bytes()
    for size in range(len(whole) + 1):
        journal.path.write_bytes(whole[:size])
        kept = NOTES[: whole[: size + 1].count(b"\n")]
        assert list(journal.read()) == kept
        assert journal.path.read_bytes() == whole[:size]
        journal.repair()
        await append(journal, NOTES[len(kept) :])
        assert journal.path.read_bytes() == whole


async def test_a_journal_saved_by_an_editor_reads_the_same(tmp_path):
    journal = Journal(tmp_path / "notes.jsonl", Note)
    await append(journal, NOTES)
    journal.path.write_bytes(
        b"\xef\xbb\xbf" + journal.path.read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert list(journal.read()) == NOTES


@pytest.mark.parametrize("line", [b"junk\n", b'{"text": 1}\n', b'{"text": 1}', b"\xff\n"])
def test_a_whole_line_that_is_no_record_is_damage_even_at_the_end(tmp_path, line):
    journal = Journal(tmp_path / "notes.jsonl", Note)
    journal.path.write_bytes(b'{"text": "a"}\n' + line)
    with pytest.raises(SweeperError, match="line 2 is damaged"):
        list(journal.read())
