#include "store/records.h"

#include "base/memory.h"
#include "store/checksum.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The home's lock keeps other daemons out, so SQLite needs no shared memory, and works on NFS. Some
 * builds write zeros over what is deleted, for which a full disk would have no room. */
static const char modes[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                            "PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = OFF;";
static const char schema[] =
    "BEGIN; CREATE TABLE records (type TEXT, key TEXT, checksum INTEGER, expires INTEGER, "
    "message BLOB, PRIMARY KEY (type, key));"
    "CREATE INDEX expiry ON records (expires) WHERE expires > 0; PRAGMA user_version = 1; COMMIT;";
_Static_assert(PBD_STORE_FORMAT == 1, "the schema states the format");

enum { RESERVE_BYTES = 1 << 20 };
enum { PUT, DELETE, GET, EACH, DOOM, EXPIRE, VERSION, STATEMENTS };

static const char *const texts[STATEMENTS] = {
    [PUT] = "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
    [DELETE] = "DELETE FROM records WHERE type = ? AND key = ?",
    [GET] = "SELECT checksum, message FROM records WHERE type = ? AND key = ?",
    [EACH] = "SELECT key FROM records WHERE type = ? ORDER BY key",
    [DOOM] = "UPDATE records SET expires = ?3 WHERE type = ?1 AND key = ?2 AND expires = 0",
    [EXPIRE] = ("DELETE FROM records WHERE rowid IN "
                "(SELECT rowid FROM records WHERE expires > 0 AND expires < ? LIMIT ?)"),
    [VERSION] = "PRAGMA user_version",
};

static pbd_path path, reserve;
static sqlite3 *database;
static sqlite3_stmt *statements[STATEMENTS];
static pbd_error first_failure;

static bool fail(pbd_error *err)
{
    return pbd_fail(err, PBD_SYSTEM, "%s: %s", path.text, sqlite3_errmsg(database));
}

static bool execute(const char *text, pbd_error *err)
{
    return sqlite3_exec(database, text, NULL, NULL, NULL) == SQLITE_OK || fail(err);
}

static bool prepare(int which, pbd_error *err)
{
    return sqlite3_prepare_v2(database, texts[which], -1, &statements[which], NULL) == SQLITE_OK ||
           fail(err);
}

static bool check_format(bool may_create, pbd_error *err)
{
    if (!prepare(VERSION, err) || (sqlite3_step(statements[VERSION]) != SQLITE_ROW && !fail(err)))
        return false;
    int format = sqlite3_column_int(statements[VERSION], 0);
    sqlite3_reset(statements[VERSION]);
    if (format == 0)
        return may_create ? execute(schema, err)
                          : pbd_fail(err, PBD_INVALID,
                                     "%s is missing or empty, and the data folder beside it is "
                                     "not: restore the one, or remove the other",
                                     path.text);
    return format == PBD_STORE_FORMAT ||
           pbd_fail(err, PBD_INVALID,
                    "%s has format %d, and pbd %s reads format %d: use a later pbd", path.text,
                    format, PBD_VERSION, PBD_STORE_FORMAT);
}

static int note_verdict(void *sound, int columns, char **values, char **names)
{
    (void)columns, (void)names;
    *(bool *)sound = values[0] && strcmp(values[0], "ok") == 0;
    return 0;
}

/* With its trees damaged, SQLite may skip records, whose files would then be deleted, or loop. */
static bool check_structure(pbd_error *err)
{
    bool sound = false;
    sqlite3_exec(database, "PRAGMA integrity_check(1)", note_verdict, &sound, NULL);
    return sound ||
           pbd_fail(err, PBD_INVALID, "%s is damaged: restore it from a backup", path.text);
}

bool pbd_records_open(const pbd_path *home, bool may_create, pbd_error *err)
{
    path = pbd_path_in(home, "catalogue.sqlite");
    reserve = pbd_path_in(home, "reserve");
    bool ok = (sqlite3_open(path.text, &database) == SQLITE_OK || fail(err)) &&
              execute(modes, err) && check_structure(err) && check_format(may_create, err);
    for (int which = 0; ok && which < VERSION; which++)
        ok = prepare(which, err);
    return ok;
}

void pbd_records_close(void)
{
    for (int which = 0; which < STATEMENTS; which++) {
        sqlite3_finalize(statements[which]);
        statements[which] = NULL;
    }
    sqlite3_close(database);
    database = NULL;
}

static sqlite3_stmt *bound(int which, const ProtobufCMessageDescriptor *type, const char *key)
{
    sqlite3_bind_text(statements[which], 1, type->short_name, -1, SQLITE_STATIC);
    if (key)
        sqlite3_bind_text(statements[which], 2, key, -1, SQLITE_TRANSIENT);
    return statements[which];
}

static sqlite3_int64 checksum(const char *key, const void *bytes, size_t size)
{
    return (sqlite3_int64)pbd_checksum(bytes, size, pbd_checksum(key, strlen(key), 0));
}

void pbd_records_begin(bool durable)
{
    static int level = -1;
    if (level != durable &&
        execute(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
                &first_failure))
        level = durable;
}

static void change(sqlite3_stmt *statement)
{
    if (first_failure.code == PBD_OK &&
        (!sqlite3_get_autocommit(database) || execute("BEGIN", &first_failure)) &&
        sqlite3_step(statement) != SQLITE_DONE)
        fail(&first_failure);
    sqlite3_reset(statement);
}

void pbd_records_put(const char *key, const ProtobufCMessage *message, int64_t expires)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = pbd_new((int64_t)size, 1, &first_failure);
    if (!bytes)
        return;
    protobuf_c_message_pack(message, bytes);
    sqlite3_stmt *statement = bound(PUT, message->descriptor, key);
    sqlite3_bind_int64(statement, 3, checksum(key, bytes, size));
    sqlite3_bind_int64(statement, 4, expires);
    if (sqlite3_bind_blob64(statement, 5, bytes, size, free) != SQLITE_OK)
        fail(&first_failure);
    change(statement);
    sqlite3_clear_bindings(statement);
}

void pbd_records_delete(const char *key, const ProtobufCMessageDescriptor *type)
{
    change(bound(DELETE, type, key));
}

void pbd_records_expire(const char *key, const ProtobufCMessageDescriptor *type, int64_t expires)
{
    sqlite3_stmt *statement = bound(DOOM, type, key);
    sqlite3_bind_int64(statement, 3, expires);
    change(statement);
}

/* A commit whose sync fails may or may not be on the disk. Only reading the store anew can tell, so
 * the front end ends, and the supervisor starts it again. */
static bool commit(void)
{
    if (execute("COMMIT", &first_failure))
        return true;
    if (sqlite3_extended_errcode(database) == SQLITE_IOERR_FSYNC) {
        fprintf(stderr, "%s\n", first_failure.message);
        _exit(EXIT_FAILURE);
    }
    return false;
}

bool pbd_records_commit(pbd_error *err)
{
    bool ok = first_failure.code == PBD_OK && (sqlite3_get_autocommit(database) || commit());
    if (!ok) {
        *err = first_failure;
        first_failure.code = PBD_OK;
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    }
    return ok;
}

void *pbd_records_get(const char *key, const ProtobufCMessageDescriptor *type, pbd_error *err)
{
    sqlite3_stmt *statement = bound(GET, type, key);
    void *message = NULL;
    int outcome = sqlite3_step(statement);
    if (outcome == SQLITE_ROW) {
        const uint8_t *bytes = sqlite3_column_blob(statement, 1);
        size_t size = (size_t)sqlite3_column_bytes(statement, 1);
        if (sqlite3_column_int64(statement, 0) != checksum(key, bytes, size) ||
            !(message = protobuf_c_message_unpack(type, NULL, size, bytes)))
            pbd_error_set(err, PBD_INVALID, "%s is damaged: the %s of %s fails its checksum",
                          path.text, type->short_name, key);
    } else if (outcome == SQLITE_DONE) {
        pbd_error_set(err, PBD_NOT_FOUND, "%s has no %s of %s", path.text, type->short_name, key);
    } else {
        fail(err);
    }
    sqlite3_reset(statement);
    return message;
}

bool pbd_records_each(const ProtobufCMessageDescriptor *type,
                      bool (*visit)(const char *key, pbd_error *err), pbd_error *err)
{
    sqlite3_stmt *statement = bound(EACH, type, NULL);
    int outcome = SQLITE_DONE;
    bool ok = true;
    while (ok && (outcome = sqlite3_step(statement)) == SQLITE_ROW) {
        const char *key = (const char *)sqlite3_column_text(statement, 0);
        ok = !key || visit(key, err);
    }
    ok = ok && (outcome == SQLITE_DONE || fail(err));
    sqlite3_reset(statement);
    return ok;
}

bool pbd_records_drop_expired(void)
{
    enum { AT_A_TIME = 500 };
    pbd_records_begin(false);
    sqlite3_bind_int64(statements[EXPIRE], 1, time(NULL));
    sqlite3_bind_int(statements[EXPIRE], 2, AT_A_TIME);
    change(statements[EXPIRE]);
    return pbd_records_commit(&(pbd_error){0}) && sqlite3_changes(database) == AT_A_TIME;
}

void pbd_records_fill_reserve(void)
{
    int fd = open(reserve.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    posix_fallocate(fd, 0, RESERVE_BYTES);
    close(fd);
}

void pbd_records_use_reserve(void)
{
    unlink(reserve.text);
}

pbd_number_key pbd_key_of(uint64_t number)
{
    pbd_number_key key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, number);
    return key;
}
