// Shared by the kernels whose vector width is the tunable constant VECTOR.

#define PASTE(a, b) a##b
#define SIZED(name, size) PASTE(name, size)

#if VECTOR == 1
#define LANES(type) type
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#else
#define LANES(type) SIZED(type, VECTOR)
#define LOAD(pointer) SIZED(vload, VECTOR)(0, pointer)
#define STORE(value, pointer) SIZED(vstore, VECTOR)(value, 0, pointer)
#endif

// The bitwise AND of all lanes. CPU drivers compile the standard all() lane by lane.
#define AND_LANES(v) SIZED(AND_, VECTOR)(v)
#define AND_1(v) (v)
#define AND_2(v) ((v).lo & (v).hi)
#define AND_4(v) AND_2(AND_2(v))
#define AND_8(v) AND_4(AND_2(v))
#define AND_16(v) AND_8(AND_2(v))
