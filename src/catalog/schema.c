/*
 * schema.c
 *	  What the two kinds of declaration have in common.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"

#include "catalog/schema.h"

static bool
has_documents(TupleDesc descriptor)
{
	for (int i = 0; i < descriptor->natts; i++)
	{
		Oid type = TupleDescAttr(descriptor, i)->atttypid;

		if (type == JSONBOID || (type >= FirstNormalObjectId && getBaseType(type) == JSONBOID))
			return true;
	}
	return false;
}

Schema *
schema_create(Oid relation, TupleDesc descriptor)
{
	Schema *schema = palloc(sizeof(Schema));
	int most_paths = has_documents(descriptor) ? MAX_PATH_COLUMNS : 0;

	*schema = (Schema){.memory = CurrentMemoryContext,
					   .relation = relation,
					   .descriptor = descriptor,
					   .count = descriptor->natts,
					   .columns = palloc0((descriptor->natts + most_paths) * sizeof(TableColumn)),
					   .most_paths = most_paths};
	return schema;
}

char *
option_value(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	return NULL;
}
