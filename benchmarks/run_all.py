"""Every benchmark in turn. Those that need the real data, or pytorch3d, run only when it is named.

python benchmarks/run_all.py [DATA [PYTORCH3D_PYTHON]]
"""

import argparse
import subprocess
import sys
from pathlib import Path


def commands(data, peer):
    yield from (["scale.py"], ["commands.py"], ["marketplace.py"])
    yield from (["site_load.py", "--kind", kind] for kind in ("mask", "pose"))
    if data:
        yield ["consensus.py", data / "pose-estimates"]
        yield ["refine.py", data / "rgbd"]
        yield from (
            [name, data] for name in ("prepare.py", "mask_speed.py", "mask_crowd.py", "mask_kitti.py")
        )
    if peer:
        yield ["box_iou.py", data / "box-iou.jsonl", peer]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("peer", type=Path, nargs="?")
    given, failed = parser.parse_args(), []
    for script, *arguments in commands(given.data, given.peer):
        print("\n##", script, *arguments, end="\n\n", flush=True)
        if subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments]).returncode:
            failed.append(script)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
