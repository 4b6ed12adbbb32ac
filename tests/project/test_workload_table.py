"""The table that the GPU benchmark is built from."""

import pytest

from tools.generators import workload_table

HEADER = "name,op,type,accumulator,batch,m,n,k,transpose_b"
ROW = "mine,matmul,f16,f32,,16,32,64,0"


def table(tmp_path, text):
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    return workload_table.workloads(path)


def test_a_table_from_a_spreadsheet_reads_as_a_clean_one(tmp_path):
    clean = table(tmp_path, f"{HEADER}\n{ROW}\n")
    assert "tensor<16x64xf16>" in clean[0][1]
    assert table(tmp_path, f"\ufeff{HEADER}\r\n{ROW}\r\n\r\n") == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("matmul", "gemm", "op must be one of"),
        ("64,0", "64", "different numbers of cells"),
        ("64,0", "64,0,1", "different numbers of cells"),
        ("64,0", "64,", "transpose_b must be"),
        (",16,", ", 16,", "m must be a whole number from 1, not ' 16'"),
        (",16,", ",0,", "m must be"),
        (",,", ",4.0,", "batch must be"),
        (",", ";", "'name' is missing"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, old, new, cause):
    with pytest.raises(SystemExit, match=f"table.csv:2: error: .*{cause}"):
        table(tmp_path, f"{HEADER}\n{ROW}\n".replace(old, new))
