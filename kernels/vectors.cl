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

// The bitwise AND of all lanes, and their sum. CPU drivers compile the standard all() lane by lane.
#define AND_LANES(v) SIZED(FOLD_, VECTOR)(&, v)
#define SUM_LANES(v) SIZED(FOLD_, VECTOR)(+, v)
#define FOLD_1(op, v) (v)
#define FOLD_2(op, v) ((v).lo op (v).hi)
#define FOLD_4(op, v) FOLD_2(op, FOLD_2(op, v))
#define FOLD_8(op, v) FOLD_4(op, FOLD_2(op, v))
#define FOLD_16(op, v) FOLD_8(op, FOLD_2(op, v))
