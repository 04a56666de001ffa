/*
 * store.c
 *	  The list of stores, and the choice among them.
 */
#include "postgres.h"

#include "compat.h"

#include "store/database.h"

extern const Store file_system_store;

static const Store *const stores[] = {&file_system_store};

const Store *
store_for(const char *location)
{
	for (size_t i = 0; i < lengthof(stores); i++)
		if (stores[i]->serves(location))
			return stores[i];
	elog(ERROR, "no store serves location \"%s\"", location);
}

const Store *
store_of(const FileEntry *entry)
{
	return entry->stored != NULL ? &database_store : store_for(entry->location);
}
