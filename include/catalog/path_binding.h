/*
 * path_binding.h
 *	  Finds the fields of a file that describe a scan's paths.
 */
#ifndef ZONED_PATH_BINDING_H
#define ZONED_PATH_BINDING_H

#include "types/schema.h"

/* Sets the bindings of the schema's path columns.  Call it again if more have been added. */
extern void bind_paths(const Schema *schema, const Footer *footer, Binding *bindings);

#endif
