/*
 * fs.h
 *	  What the parts of the file-system store share.  Private to src/store.
 */
#ifndef ZONED_FS_H
#define ZONED_FS_H

#include "store/store.h"

/* fs_cleanup.c */
extern List *fs_old_versions(const char *path, Oid role);
extern void fs_clean_up(const char *path, Oid role, Cleanup *cleanup);
extern void fs_remove(const char *path, Oid role);

/* fs_list.c */
extern LocationKind fs_kind_of(const char *path, Oid role);
extern List *fs_list(const char *path, Oid role);
extern FileEntry *fs_find(const char *path, Oid role);
extern List *fs_list_directories(const char *path, Oid role);
extern char *fs_canonical(const char *path);

/* fs_publish.c.  The store is only recorded in the file. */
extern StoreFile *fs_create(const Store *store, const char *path, PublishMode mode);
extern void fs_append(StoreFile *base, const void *data, size_t len);
extern void fs_finish(StoreFile *base, const void *footer, size_t len);

#endif
