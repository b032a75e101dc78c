/* The agent aborts on a panic and never unwinds, and these tables would be a ninth of it. The C start-up code names its own. */
SECTIONS { /DISCARD/ : { *(EXCLUDE_FILE(*crt*.o) .eh_frame) } } INSERT AFTER .text;
