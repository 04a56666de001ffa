/*
 * store.c
 *	  The stores that a location can lead to, and the choice among them.
 */
#include "postgres.h"

#include "compat.h"

#include "s3/url.h"
#include "store/store.h"

extern const Store file_system_store;
extern const Store bucket_store;

static const Store *const stores[] = {&file_system_store, &bucket_store};

const Store *
store_for(const char *location)
{
	for (size_t i = 0; i < lengthof(stores); i++)
		if (stores[i]->serves(location))
			return stores[i];
	elog(ERROR, "no store serves location \"%s\"", location);
}

bool
is_remote(const FileEntry *entry)
{
	if (entry->stored == NULL)
		return is_s3_url(entry->location);
	return entry->stored->offloaded != NULL && is_s3_url(entry->stored->offloaded->location);
}
