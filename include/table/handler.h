/*
 * handler.h
 *	  The table access method "zoned".
 */
#ifndef ZONED_HANDLER_H
#define ZONED_HANDLER_H

extern void table_method_init(void);

#endif
