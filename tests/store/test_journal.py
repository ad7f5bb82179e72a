import resource

import pytest
from pydantic import BaseModel

from sweeper.errors import SweeperError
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


def test_a_journal_that_was_never_written_is_empty(tmp_path):
    assert list(Journal(tmp_path / "notes.jsonl", Note).read()) == []


def test_a_fragment_of_any_length_is_set_aside_and_kept(tmp_path):
    journal, fragment = Journal(tmp_path / "notes.jsonl", Note), b'{"text": "' + b"x" * 200_000
    for _ in range(2):
        journal.path.write_bytes(b'{"text": "a"}\n' + fragment)
        journal.repair()
        assert journal.path.read_bytes() == b'{"text": "a"}\n'
    assert (tmp_path / "notes.torn").read_bytes() == (fragment + b"\n") * 2


async def test_a_record_is_on_disk_at_once_and_one_that_does_not_fit_leaves_no_trace(tmp_path):
    journal = Journal(tmp_path / "notes.jsonl", Note)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with journal.appender() as appender:
        await appender.append(NOTES[0])
        assert list(journal.read()) == NOTES[:1]
        resource.setrlimit(resource.RLIMIT_FSIZE, (journal.path.stat().st_size + 5, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                await appender.append(NOTES[1])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        await appender.append(NOTES[2])
    assert list(journal.read()) == NOTES[::2]
    with pytest.raises(ValueError, match="closed file"):
        await appender.append(NOTES[0])
