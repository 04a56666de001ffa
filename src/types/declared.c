/*
 * declared.c
 *	  Finds the type and collation in this database that a file's column was declared with.
 *
 * A file records these by name, because OIDs differ between databases.  We cannot trust what a file
 * says, so its text is only ever parsed as a name, and never run as SQL.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/parse_type.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "types/declared.h"

/* A type that has moved to another schema is looked for along the search path. */
static Declared
find_type(const char *declaration, const StoredColumn *stored)
{
	TypeName *name = parse_type_name(name_from_file(declaration));
	Declared declared = {0};
	Type found = LookupTypeName(NULL, name, &declared.typmod, true);

	if (found == NULL)
	{
		name->names = list_make1(llast(name->names));
		found = LookupTypeName(NULL, name, &declared.typmod, true);
	}
	if (found == NULL)
		return declared;

	declared.type = typeTypeId(found);
	ReleaseSysCache(found);
	if (strcmp(value_type_create(declared.type, -1, InvalidOid)->name, stored->type) != 0)
		declared.type = InvalidOid;
	return declared;
}

/*
 * A file names a collation without its schema if that was on the writer's search path.  Upkeep has
 * a path of its own, so it looks in the other schemas too.
 */
static Oid
find_collation(const char *stored_name)
{
	List *names = parse_qualified_name(name_from_file(stored_name));
	Oid found = get_collation_oid(names, true);
	CatCList *namesakes;

	if (OidIsValid(found) || list_length(names) > 1)
		return found;
	namesakes = SearchSysCacheList1(COLLNAMEENCNSP, CStringGetDatum(strVal(linitial(names))));
	for (int i = 0; i < namesakes->n_members; i++)
	{
		Form_pg_collation form = (Form_pg_collation) GETSTRUCT(&namesakes->members[i]->tuple);

		if (form->collencoding == -1 || form->collencoding == GetDatabaseEncoding())
			found = form->oid;
	}
	ReleaseSysCacheList(namesakes);
	return found;
}

Declared
find_declared(const StoredColumn *stored)
{
	Declared declared = find_type(stored->declaration, stored);

	if (!OidIsValid(declared.type))
		declared = find_type(stored->base_declaration, stored);
	if (!OidIsValid(declared.type) || !type_is_collatable(declared.type))
		return declared;

	if (stored->collation[0] != '\0')
		declared.collation = find_collation(stored->collation);
	if (!OidIsValid(declared.collation))
		declared.collation = get_typcollation(declared.type);
	return declared;
}

ValueType *
stored_column_type(const StoredColumn *stored)
{
	Declared declared = find_declared(stored);
	ValueType *type;

	if (!OidIsValid(declared.type))
		return value_type_create(stored->is_binary ? BYTEAOID : TEXTOID, -1,
								 stored->is_binary ? InvalidOid : C_COLLATION_OID);
	type = value_type_create(declared.type, declared.typmod, declared.collation);
	return was_stored_as_text(type) && !stored->is_binary ? value_type_as_text(type) : type;
}
