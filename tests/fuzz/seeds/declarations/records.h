#pragma pack(push, 2)
struct tight { char tag; long value; };
#pragma pack(pop)
enum mode { off, on = 1 << 3, top = sizeof(struct tight) * 2 - 1 };
typedef union { float real; unsigned bits : 31; char bytes[on ? 3 : 8]; } word;
struct node { struct node *next; word words[2][top]; int : 0; _Alignas(32) short flag : 2; double rest[]; };
struct __attribute__((packed, aligned(8))) pair { enum mode mode; struct { char a, b; }; };
typedef int lanes __attribute__((vector_size(8)));
word step(const struct pair p, struct tight t, lanes l, int (*visit)(word, ...), char name[static 8]);
static inline struct pair first(void) { struct pair p = { 0 }; return p; }
_Static_assert(sizeof(word) == 4, "a word");
