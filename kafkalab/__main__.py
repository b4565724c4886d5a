"""The command's way in. It imports next to nothing, so that an early Ctrl-C shows no traceback."""

import sys

INTERRUPTED = 130


def main() -> None:
    try:
        from kafkalab.cli import main as cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
