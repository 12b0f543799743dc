/* What the front end keeps on disk: protobuf messages in SQLite, by their type and a key, each with
 * a checksum. stored.proto lists the types. */
#pragma once

#include "proto/address.h"
#include "stored.pb-c.h"

enum { PBD_STORE_FORMAT = 1 };

/* Fails for a store of a later format; and if there is none, unless it `may_create` one. */
bool pbd_records_open(const pbd_path *home, bool may_create, pbd_error *err);
void pbd_records_close(void);

/* Puts and deletes gather from here until the commit, which makes all of them count or none, and
 * reports the first failure among them. They outlast the process, and if `durable` also the host.
 * A record that `expires`, in Unix time, is dropped some time after. */
void pbd_records_begin(bool durable);
void pbd_records_put(const char *key, const ProtobufCMessage *message, int64_t expires);
void pbd_records_delete(const char *key, const ProtobufCMessageDescriptor *type);
void pbd_records_expire(const char *key, const ProtobufCMessageDescriptor *type,
                        int64_t expires); /* unless it does already */
bool pbd_records_commit(pbd_error *err);

/* For pbd_message_free. NULL with PBD_NOT_FOUND if there is none; with another code if damaged. */
void *pbd_records_get(const char *key, const ProtobufCMessageDescriptor *type, pbd_error *err);

/* Visits the key of each record of a type, in order. */
bool pbd_records_each(const ProtobufCMessageDescriptor *type,
                      bool (*visit)(const char *key, pbd_error *err), pbd_error *err);

/* Drops some of the records that have expired. Returns whether more may be left. */
bool pbd_records_drop_expired(void);

/* Sets a little of the disk aside; and gives it back, so that datasets can be removed from a full
 * disk. */
void pbd_records_fill_reserve(void);
void pbd_records_use_reserve(void);

/* The key of a number; keys sort as the numbers do. */
typedef struct {
    char text[17];
} pbd_number_key;

pbd_number_key pbd_key_of(uint64_t number);
