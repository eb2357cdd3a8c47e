"""Sources in one file, as other programs write them."""

import io
import json
import struct
import zlib

import inflate64
import pyarrow as pa
import pyarrow.parquet as pq


def windows_zip(files, method=0):
    """As Explorer writes one: made on DOS, and with names that are not marked as UTF-8."""
    content, directory = b"", b""
    for name, data in files.items():
        deflater = inflate64.Deflater()
        stored = deflater.deflate(data) + deflater.flush() if method else data
        common = struct.pack(
            "<5H3I2H", 21, 0, method, 0, 33, zlib.crc32(data), len(stored), len(data), len(name), 0
        )
        directory += b"PK\1\2\x14\0" + common + struct.pack("<3H2I", 0, 0, 0, 0, len(content)) + name
        content += b"PK\3\4" + common + name + stored
    return (
        content
        + directory
        + b"PK\5\6"
        + struct.pack("<4H2IH", 0, 0, len(files), len(files), len(directory), len(content), 0)
    )


def parquet(rows, **features):
    table = pa.Table.from_pylist(rows)
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(table, content := io.BytesIO(), row_group_size=2)
    return content.getvalue()


def held(content, path=None):
    return {"bytes": content, "path": path}
