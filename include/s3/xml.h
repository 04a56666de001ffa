/*
 * xml.h
 *	  The elements of a bucket's XML replies.
 */
#ifndef ZONED_XML_H
#define ZONED_XML_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

typedef struct XmlElement
{
	const char *name;
	StringInfoData text;
	List *children;
	struct XmlElement *parent;
} XmlElement;

/* The root, in the current context.  NULL unless the text is one whole document. */
extern XmlElement *xml_parse(const char *text, size_t len);

/* The children that have a name. */
extern List *xml_children(const XmlElement *element, const char *name);

/* The text of the first of those, or an empty one. */
extern const char *xml_text(const XmlElement *element, const char *name);

#endif
