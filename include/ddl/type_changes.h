/*
 * type_changes.h
 *	  Notes the columns whose stored text a change to a type makes wrong.
 */
#ifndef ZONED_TYPE_CHANGES_H
#define ZONED_TYPE_CHANGES_H

#include "catalog/type_uses.h"
#include "ddl/changes.h"

/* Raises the error that PostgreSQL would for a heap's column. */
extern _Noreturn void refuse_type_change(Oid type, const TypeUse *use);

/* Fills in changes->types, and notes the columns whose stored text they make wrong. */
extern void note_type_changes(Changes *changes);

#endif
