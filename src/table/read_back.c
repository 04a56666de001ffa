/*
 * read_back.c
 *	  Makes sure of an archive's new files, before anything relies on them.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "scan/row_reader.h"
#include "table/read_back.h"
#include "write/verify.h"

/* The table's own schema may be that of before a change of type, and the hash must not be. */
Digest
digest_table(Table *table)
{
	const Schema *schema = schema_from_relation(table->relation);
	RowReader *reader = row_reader_create(table, ALL_COLUMNS);
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	Digest digest = {0};

	while (row_reader_next(reader))
		digest_row(&digest, schema, reader->slot);
	MemoryContextSwitchTo(caller);
	return digest;
}

void
verify_new_files(Relation holder, List *files, Digest written)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned read back", ALLOCSET_DEFAULT_SIZES));
	Oid rewritten = RelationGetForm(holder)->relrewrite;
	Table *table = table_create(holder, SnapshotSelf);
	Digest read;
	ListCell *cell;

	foreach(cell, files)
		verify_file(file_open(lfirst(cell), OPEN_UNCACHED));
	table_set_files(table, files);
	read = digest_table(table);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	if (read.rows != written.rows || read.sum != written.sum)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the archive does not read back as the rows of \"%s\"",
					   get_rel_name(OidIsValid(rewritten) ? rewritten : RelationGetRelid(holder))));
}
