"""An index in pages, and the planner that reads it as it comes due."""

import io
import itertools
import json
import random
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from places import TESTS

import lumi_pack as lp

COUNT = 9000  # More than one id page.
COPIES = 59  # Of that, for a split that is planned in pages.


def note_of(number):
    """So long that two such fields fill more than one chapter."""
    return random.Random(number).randbytes(500).hex()


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    def picture(level):
        Image.new("L", (3, 2 + level % 2 * 3), level).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    pictures = [picture(level) for level in range(250)]
    samples = (
        {"image": pictures[number % 250], "label": number % 7, "number": number, "note": note_of(number)}
        | {"remark": note_of(-number - COUNT)}
        for number in range(COUNT)
    )
    dest = tmp_path_factory.mktemp("pages") / "pack"
    lp.write(dest, {"train": samples}, progress=False)
    return dest


@pytest.fixture(scope="module")
def large(pack):
    return lp.concat([lp.Dataset(pack, label_field=["label", "number"], mode="L")] * COPIES)


def loader_of(data, **options):
    return lp.Loader(data, 100, seed=0, output="numpy", ragged=True, window_bytes="200K", **options)


def checked_ids(batches, count=None):
    ids = []
    for batch in itertools.islice(batches, count):
        numbers = batch.ids % COUNT
        assert batch.labels["number"].tolist() == numbers.tolist()
        assert batch.labels["label"].tolist() == (numbers % 7).tolist()
        assert [picture[0, 0, 0] for picture in batch.images] == (numbers % 250).tolist()
        ids += batch.ids[: len(numbers) - batch.padding].tolist()
    return ids


def test_every_id_has_its_own_fields(pack):
    data = lp.Dataset(pack, label_field="note")
    assert data.column("note") == [note_of(number) for number in range(COUNT)]
    assert data.column("number").tolist() == list(range(COUNT))
    assert lp.Dataset(pack).targets == [number % 7 for number in range(COUNT)]
    assert [data[number][1] for number in (0, 8191, 8192)] == [note_of(0), note_of(8191), note_of(8192)]


def test_a_field_that_is_not_asked_for_is_not_read(pack, tmp_path):
    index = shutil.copytree(pack, tmp_path / "pack") / "train.index"
    content = bytearray(index.read_bytes())
    content[len(content) // 4] ^= 1  # Among the notes.
    index.write_bytes(content)
    assert len(checked_ids(loader_of(lp.Dataset(index.parent, label_field=["label", "number"])))) == COUNT
    with pytest.raises(lp.DataError, match=r"train\.index: fails its checksum; `lumi-pack index` rebuilds"):
        list(loader_of(lp.Dataset(index.parent, label_field="note")))
    assert lp.verify(index.parent).problems


def test_the_format_page_is_enough_to_find_a_sample(pack, need_tool):
    manifest = json.loads((pack / "manifest.json").read_text())
    part = manifest["indexes"]["splits"][0]["part"]
    section = (pack / part["name"]).read_bytes()

    def columns(offset, size):
        table, at, found = section[int(offset) : int(offset + size)], len(b"LUMIPACK"), []
        while at < len(table):
            end = at + 16 + int.from_bytes(table[at + 8 : at + 16], "little")
            found.append(subprocess.check_output([need_tool("zstd"), "-d"], input=table[at + 16 : end]))
            at = end
        return found

    def chunk(listed, number):
        return columns(*(np.frombuffer(column, "u8")[number] for column in listed[:2]))

    id = 8500
    directory = columns(len(section) - part["pages"]["directory_bytes"], part["pages"]["directory_bytes"])
    position = np.frombuffer(chunk(directory[4:], id // 8192)[0], "u4")[id % 8192]
    chapter = chunk(directory[1:], np.searchsorted(np.frombuffer(directory[0], "u4"), position, "right"))
    ends = np.frombuffer(chapter[0], "u4")
    page = np.searchsorted(ends, position, "right")
    rows = chunk(chapter[1:], page)
    ids = np.frombuffer(rows[16], "u4")
    row = len(ids) - int(ends[page] - position)
    assert ids[row] == id
    shard, offset, size = (np.frombuffer(rows[i], type)[row] for i, type in [(1, "u4"), (2, "u8"), (3, "u8")])
    content = (pack / manifest["shards"][shard]["name"]).read_bytes()[offset : offset + size]
    assert Image.open(io.BytesIO(content)).getpixel((0, 0)) == id % 250
    _, note_ends, notes = chunk(chapter[chapter.index(b"field:note") + 1 :], page)
    assert notes[: np.frombuffer(note_ends, "u4")[row]].decode().endswith(note_of(id))


@pytest.mark.parametrize(
    "options",
    [{}, {"shuffle": False}, {"weights": "balanced", "repeats": 2}, {"buckets": [(2, 3), (5, 3)]}],
    ids=str,
)
def test_a_large_split_resumes_with_the_batches_of_an_unbroken_run(large, options):
    options = {"rank": 7, "world_size": 200, **options}
    first = loader_of(large, **options)
    batches = iter(first)
    checked_ids(batches, 11)
    state = first.state_dict()
    resumed = loader_of(large, **options)
    resumed.load_state_dict(state)
    rest = checked_ids(batches)
    assert (state["order_version"], len(rest)) == (4, COPIES * COUNT // 200 - 1100)
    assert checked_ids(resumed) == rest


def test_a_subset_of_a_large_split_gives_its_samples_once(large):
    ids = [*range(5, len(large), 301), 5, 5]
    found = [checked_ids(loader_of(lp.Subset(large, ids), rank=rank, world_size=2)) for rank in range(2)]
    assert sorted(found[0] + found[1]) == sorted(ids)


@pytest.mark.slow
def test_an_epoch_that_was_begun_before_pages_ends_in_its_order():
    """The ids are those that the one planner of that time gave for this state."""
    data = lp.concat([lp.Subset(lp.Dataset(TESTS / "packs/v1/zip"), np.arange(530_000) % 6)])
    loader = lp.Loader(data, 100, seed=0, output="numpy", ragged=True, rank=7, world_size=200)
    loader.load_state_dict(loader.state_dict() | {"order_version": 1, "consumed": [[200, 2400]]})
    ids = [id for batch in loader for id in batch.ids.tolist()]
    assert loader.state_dict()["order_version"] == 3
    assert (ids[:3], len(ids), sum(ids)) == ([522804, 266341, 26561], 250, 43810257)
    list(loader)
    assert loader.state_dict()["order_version"] == 4
