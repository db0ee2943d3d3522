"""One process of a DDP run, as `training.launch` starts it."""

import os
import pickle
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from ssl_graph.commands.allocator import reuse_freed_memory
from ssl_graph.commands.exits import end_with_the_parent, exit_codes, explained
from ssl_graph.errors import SavedAndStopped
from ssl_graph.learners.run import train_as_rank
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.log import logging_to_file, logging_to_terminal


def main(path: str, name: str, reason_file: str, split_file: str | None = None) -> None:
    end_with_the_parent()
    reuse_freed_memory()
    folder, rank = RunFolder(path), int(os.environ["RANK"])
    try:
        with logging_to_file(folder.log), logging_to_terminal() if rank == 0 else nullcontext():
            # Our parent wrote it just now, in a folder that only this user can reach.
            split = pickle.loads(Path(split_file).read_bytes()) if split_file else None
            train_as_rank(folder.read_settings(), folder, name, split)
    except SavedAndStopped:
        # Rank 0 alone reports it, or the others' exits would cut its farewell to W&B short.
        if rank == 0:
            raise
    except Exception as error:
        with suppress(FileExistsError), Path(reason_file).open("x") as file:
            file.write(f"rank {rank}: {explained(error)}")
        sys.exit(1)


if __name__ == "__main__":
    with exit_codes():
        main(*sys.argv[1:])
