/*
 * xml.c
 *	  The elements of a bucket's XML replies.
 *
 * Expat does the parsing.  It allocates from a memory context, so an error may leave it at any
 * point.
 */
#include "postgres.h"

#include "compat.h"

#include <expat.h>

#include "s3/xml.h"

typedef struct Parsing
{
	XmlElement top; /* its only child is the root */
	XmlElement *open;
} Parsing;

static void *
allocate(size_t size)
{
	return palloc(size);
}

static void *
reallocate(void *pointer, size_t size)
{
	return pointer != NULL ? repalloc(pointer, size) : palloc(size);
}

static void
release(void *pointer)
{
	if (pointer != NULL)
		pfree(pointer);
}

static void
start_element(void *arg, const char *name, const char **attributes)
{
	Parsing *parsing = arg;
	XmlElement *element = palloc(sizeof(XmlElement));

	/* A listing has thousands, so each starts without the kilobyte of initStringInfo(). */
	*element = (XmlElement){pstrdup(name), {palloc0(1), 0, 1}, NIL, parsing->open};
	parsing->open->children = lappend(parsing->open->children, element);
	parsing->open = element;
}

static void
end_element(void *arg, const char *name)
{
	Parsing *parsing = arg;

	parsing->open = parsing->open->parent;
}

static void
add_text(void *arg, const char *text, int len)
{
	appendBinaryStringInfo(&((Parsing *) arg)->open->text, text, len);
}

XmlElement *
xml_parse(const char *text, size_t len)
{
	XML_Parser parser = XML_ParserCreate_MM(
		NULL, &(XML_Memory_Handling_Suite){allocate, reallocate, release}, NULL);
	Parsing parsing = {.open = &parsing.top};
	bool is_valid;

	/* A slow request sends spaces to keep its connection, before the declaration or after. */
	for (; len > 0 && isspace((unsigned char) *text); len--)
		text++;
	XML_SetUserData(parser, &parsing);
	XML_SetElementHandler(parser, start_element, end_element);
	XML_SetCharacterDataHandler(parser, add_text);
	is_valid = XML_Parse(parser, text, (int) len, true) == XML_STATUS_OK;
	XML_ParserFree(parser);
	return is_valid ? linitial(parsing.top.children) : NULL;
}

List *
xml_children(const XmlElement *element, const char *name)
{
	List *children = NIL;
	ListCell *cell;

	foreach(cell, element->children)
		if (strcmp(((XmlElement *) lfirst(cell))->name, name) == 0)
			children = lappend(children, lfirst(cell));
	return children;
}

const char *
xml_text(const XmlElement *element, const char *name)
{
	List *children = xml_children(element, name);

	return children != NIL ? ((XmlElement *) linitial(children))->text.data : "";
}
