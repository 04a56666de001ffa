/*
 * bucket.h
 *	  What the parts of the store for buckets share.  Private to src/store.
 */
#ifndef ZONED_BUCKET_H
#define ZONED_BUCKET_H

#include "s3/api.h"
#include "store/store.h"

typedef struct KnownObject
{
	bool is_known; /* if not, the bucket is asked when the file is opened */
	ObjectVersion version;
	bool has_prefetched_footer;

	/*
	 * It is an offloaded file's, whose size and footer are in the database.  It gets no identity.
	 */
	bool never_changes;
} KnownObject;

/* bucket_list.c */
extern LocationKind bucket_kind_of(const char *url, Oid role);
extern List *bucket_list(const char *url, Oid role);
extern FileEntry *bucket_find(const char *url, Oid role);
extern List *bucket_list_directories(const char *url, Oid role);
extern char *bucket_canonical(const char *url);
extern List *bucket_old_versions(const char *url, Oid role);

/* The objects directly under a prefix, as a list of ListedObject. */
extern List *objects_in_directory(const char *url, Oid role);

/* bucket_publish.c.  The store is only recorded in the file. */
extern StoreFile *bucket_create(const Store *store, const char *url, PublishMode mode, Oid role);
extern void bucket_append(StoreFile *base, const void *data, size_t len);
extern void bucket_finish(StoreFile *base, const void *footer, size_t len);

/* bucket_cleanup.c */
extern void bucket_clean_up(const char *url, Oid role, Cleanup *cleanup);
extern void bucket_remove(const char *url, Oid role);

#endif
