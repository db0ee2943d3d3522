"""The same as `ssl-graph train`. For example: python train.py -m method=ict lambda=0.2,0.4,0.6"""

import sys

from ssl_graph.commands.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
