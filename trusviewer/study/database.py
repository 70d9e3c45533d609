"""Opens a study's file for one transaction."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from trusviewer.domain.errors import TrusError, about
from trusviewer.study.migration import migrate
from trusviewer.study.schema import APPLICATION_ID, FORMAT_VERSION, create_tables

_BUSY_SECONDS = 10
_OLD_STUDY_LOCK = threading.RLock()


def connect(path: Path, create: bool) -> sqlite3.Connection:
    # Not `as_uri`, which gives a network share a host name that SQLite refuses.
    address = f"file:{quote(bytes(path.absolute()), safe='')}?mode={'rwc' if create else 'rw'}"
    return sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, uri=True)


@contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """Open a connection for one transaction, which commits as the block ends. Any thread may call.

    A study of an earlier format is migrated by its first write. Until then, a copy is read.
    """
    with about(path), refusing_damage(write):
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        else:
            path.stat()
        with closing(connect(path, create)) as db:
            db.row_factory = sqlite3.Row
            db.executescript(f"PRAGMA foreign_keys = {write}; PRAGMA synchronous = EXTRA;")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version = _checked_version(db, create)
            if version < FORMAT_VERSION and not write:
                stat = path.stat()
                with _OLD_STUDY_LOCK:
                    yield _migrated_copy(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns))
                return
            if version < FORMAT_VERSION:
                migrate(db, path.parent, version)
            yield db
            db.execute("COMMIT")


def format_version(path: Path) -> int:
    with about(path), refusing_damage(write=False), closing(connect(path, False)) as db:
        return _checked_version(db, create=False)


@contextmanager
def refusing_damage(write: bool) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise TrusError(f"the study cannot be {'written' if write else 'read'}: {error}") from error
    except (ValueError, LookupError, TypeError, zlib.error) as error:  # SQLite has no checksums.
        raise TrusError("the study is damaged: one of its entries cannot be read") from error


def _checked_version(db: sqlite3.Connection, create: bool) -> int:
    (application,), (version,) = (
        db.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
    )
    if create and not application and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        create_tables(db)
        return FORMAT_VERSION
    if application != APPLICATION_ID:
        raise TrusError("not a TRUS Viewer study")
    if version > FORMAT_VERSION:
        raise TrusError(f"study format {version} needs a newer TRUS Viewer; the file is untouched")
    return int(version)


@lru_cache(maxsize=1)
def _migrated_copy(path: Path, stamp: object) -> sqlite3.Connection:
    """Migrate a copy of an old study in memory. Its ids match those of a later real migration."""
    copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    copy.row_factory = sqlite3.Row
    with closing(connect(path, create=False)) as db:
        db.backup(copy)
    if (version := _checked_version(copy, create=False)) < FORMAT_VERSION:
        migrate(copy, path.parent, version)
    return copy
