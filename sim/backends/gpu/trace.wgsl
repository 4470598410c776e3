// Each invocation traces one ray, through a BVH of instances and the BVHs of their meshes.
// bvh.py, packing.py and backend.py describe the rows. shader.py defines COUNTING.

@group(0) @binding(0) var<storage, read> geometry: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read> top: array<vec4<u32>>;
@group(1) @binding(0) var<storage, read> rays: array<vec4<u32>>;
@group(2) @binding(0) var<storage, read> query: array<vec4<f32>>;  // the range limits, then poses
@group(2) @binding(1) var<storage, read_write> hits: array<vec4<u32>>;

const LEAF = 0x80000000u;
const COUNT_SHIFT = 28u;
const ROW_BITS = 0x0fffffffu;
const LEAVE_MESH = 0xfffffffeu;
const DONE = 0xffffffffu;
const MISS = -1.0;
const MOVES = 0x80000000u;

const EXTEND = 1u;
const CLIP = 2u;
const MIRROR = 3u;
const MASK_HEADER_WORDS = 6u;

struct Ray {
    origin: vec3<f32>,
    inverse: vec3<f32>,  // of the direction
    main_axis: u32,
    shear: vec3<f32>,  // maps the direction onto the main axis
}

fn xyz(row: vec4<u32>) -> vec3<f32> {
    return bitcast<vec3<f32>>(row.xyz);
}

fn main_axis_last(v: vec3<f32>, axis: u32) -> vec3<f32> {
    return select(select(v, v.zxy, axis == 1u), v.yzx, axis == 0u);
}

fn new_ray(origin: vec3<f32>, direction: vec3<f32>) -> Ray {
    let size = abs(direction);
    let axis = select(select(2u, 1u, size.y > size.z), 0u, size.x > max(size.y, size.z));
    let d = main_axis_last(direction, axis);
    let least = vec3(1e-18 * abs(d.z));
    return Ray(origin, 1.0 / select(direction, least, size < least), axis, vec3(d.xy, 1.0) / d.z);
}

fn entry_into_box(ray: Ray, low: vec3<f32>, high: vec3<f32>, near: f32, far: f32) -> f32 {
    let a = (low - ray.origin) * ray.inverse;
    let b = (high - ray.origin) * ray.inverse;
    let entries = min(a, b);
    let exits = max(a, b);
    let entry = max(max(entries.x, entries.y), max(entries.z, near));
    let exit = min(min(exits.x, exits.y), min(exits.z, far));
    return select(MISS, entry, entry <= exit * 1.000001);
}

// The range and the weights of corners b and c, by the watertight test of Woop, Benthin and Wald.
fn meet_triangle(ray: Ray, a: vec3<f32>, b: vec3<f32>, c: vec3<f32>) -> vec3<f32> {
    let p = main_axis_last(a - ray.origin, ray.main_axis);
    let q = main_axis_last(b - ray.origin, ray.main_axis);
    let r = main_axis_last(c - ray.origin, ray.main_axis);
    let z = vec3(p.z, q.z, r.z);
    let x = vec3(p.x, q.x, r.x) - ray.shear.x * z;
    let y = vec3(p.y, q.y, r.y) - ray.shear.y * z;
    // Compared, not subtracted: a fused multiply-add would round the two sides of an edge apart.
    let left = x.zxy * y.yzx;
    let right = y.zxy * x.yzx;
    if !(all(left >= right) || all(left <= right)) || all(left == right) {
        return vec3(MISS);
    }
    let weights = (left - right) / dot(left - right, vec3(1.0));
    return vec3(dot(weights, z) * ray.shear.z, weights.yz);
}

fn word(index: u32) -> u32 {
    return geometry[index >> 2u][index & 3u];
}

fn texel(mask: u32, size: vec2<i32>, extension: u32, place: vec2<i32>) -> f32 {
    var at = clamp(place, vec2(0), size - 1);
    if any(at != place) && extension != EXTEND {
        if extension == CLIP {
            return 0.0;
        }
        let period = select(size, 2 * size, extension == MIRROR);
        // Drivers disagree on the remainder of a negative number.
        at = select(place % period, period - 1 - (-1 - place) % period, place < vec2(0));
        at = min(at, 2 * size - 1 - at);
    }
    let index = u32(at.y * size.x + at.x);
    return f32((word(mask + MASK_HEADER_WORDS + (index >> 2u)) >> ((index & 3u) * 8u)) & 255u);
}

// Samples an alpha mask, as _is_solid in embree/filter.py does.
fn is_solid(mesh_row: u32, record: u32, weights: vec2<f32>) -> bool {
    let first = bitcast<vec4<f32>>(geometry[mesh_row + record]);
    let second = geometry[mesh_row + record + 1u];
    let uv = (1.0 - weights.x - weights.y) * first.xy + weights.x * first.zw
        + weights.y * bitcast<vec2<f32>>(second.xy);
    let mask = 4u * mesh_row + second.z;
    let size = vec2(i32(word(mask)), i32(word(mask + 1u)));
    let extension = word(mask + 2u);
    var place = uv * vec2<f32>(size);
    place = select(place - 0.5, floor(place), word(mask + 3u) != 0u);
    let at = vec2<i32>(floor(place));
    let share = place - floor(place);
    let left = vec2(texel(mask, size, extension, at), texel(mask, size, extension, at + vec2(0, 1)));
    let right = vec2(
        texel(mask, size, extension, at + vec2(1, 0)),
        texel(mask, size, extension, at + vec2(1, 1)),
    );
    let middle = mix(left, right, share.x);
    let level = mix(middle.x, middle.y, share.y);
    return bitcast<f32>(word(mask + 4u)) <= level && level <= bitcast<f32>(word(mask + 5u));
}

struct Placement {
    inverse: mat3x3<f32>,  // multiplied from the left by a vector, it takes that into the mesh
    position: vec3<f32>,
}

// `share` tells how far a moving instance has come, from 0 to 1.
fn placement_of(instance: u32, share: f32) -> Placement {
    let a = top[instance];
    if (top[instance + 3u].w & MOVES) == 0u {
        let b = top[instance + 1u];
        let c = top[instance + 2u];
        return Placement(mat3x3(xyz(a), xyz(b), xyz(c)), bitcast<vec3<f32>>(vec3(a.w, b.w, c.w)));
    }
    let steps = share * f32(a.y - 1u);
    let step = min(u32(steps), a.y - 2u);
    var rows: mat3x4<f32>;
    for (var i = 0u; i < 3u; i++) {
        let early = bitcast<vec4<f32>>(top[a.x + 3u * step + i]);
        let late = bitcast<vec4<f32>>(top[a.x + 3u * step + 3u + i]);
        rows[i] = early + (late - early) * (steps - f32(step));
    }
    let m = transpose(rows);
    let cofactors = mat3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return Placement(cofactors * (1.0 / dot(m[0], cofactors[0])), m[3]);
}

fn packed_hit(range: f32, instance: u32, triangle: u32, direction: vec3<f32>, share: f32)
    -> vec4<u32> {
    let a = xyz(geometry[triangle]);
    let across = cross(xyz(geometry[triangle + 1u]) - a, xyz(geometry[triangle + 2u]) - a);
    var normal = placement_of(instance, share).inverse * across;
    normal /= max(dot(abs(normal), vec3(1.0)), 1e-36);
    normal = select(normal, -normal, dot(normal, direction) > 0.0);
    let cosine = -dot(normal, direction) / max(length(normal), 1e-18);
    let folded = (1.0 - abs(normal.yx)) * select(vec2(1.0), vec2(-1.0), normal.xy < vec2(0.0));
    let facts = top[instance + 3u];
    let label = facts.z + min(geometry[triangle].w, facts.w & ~MOVES);
    return vec4(
        bitcast<u32>(range),
        facts.y,
        pack2x16snorm(select(normal.xy, folded, normal.z < 0.0)),
        pack2x16unorm(vec2(cosine, 0.0)) | (label << 16u),
    );
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if 2u * id.x >= arrayLength(&rays) {
        return;
    }
    let row = 1u + 4u * rays[2u * id.x].w;
    let share = query[row + 3u].x;
    let slot = rays[2u * id.x + 1u].w;  // where its hit goes
    let pose = mat3x4(query[row], query[row + 1u], query[row + 2u]);
    let origin = vec4(xyz(rays[2u * id.x + 1u]), 1.0) * pose;
    let direction = vec4(xyz(rays[2u * id.x]), 0.0) * pose;
    let near = query[0].x;
    let earlier = hits[slot];  // from another layer
    var far = select(bitcast<f32>(earlier.x), query[0].y, earlier.w == 0u);

    var ray = new_ray(origin, direction);
    var instance = 0u;  // its row, which is never 0, while the ray is in its mesh
    var mesh_row = 0u;
    var found = vec2(0u);  // the rows of the nearest hit's instance and triangle
    var work = vec4(0u);
    var stack: array<u32, 84>;
    stack[0] = DONE;
    var depth = 1u;
    var link = 0u;

    while link != DONE {
        if link < LEAF {
            work.x += 1u;
            var node: array<vec4<u32>, 4>;
            if instance == 0u {
                node = array(top[link], top[link + 1u], top[link + 2u], top[link + 3u]);
            } else {
                let at = mesh_row + link;
                node = array(geometry[at], geometry[at + 1u], geometry[at + 2u], geometry[at + 3u]);
            }
            let a = entry_into_box(ray, xyz(node[0]), xyz(node[1]), near, far);
            let b = entry_into_box(ray, xyz(node[2]), xyz(node[3]), near, far);
            if a != MISS || b != MISS {
                let b_first = a == MISS || (b != MISS && b < a);
                link = select(node[0].w, node[2].w, b_first);
                if a != MISS && b != MISS {
                    stack[depth] = select(node[2].w, node[0].w, b_first);
                    depth += 1u;
                }
                continue;
            }
        } else if link == LEAVE_MESH {
            ray = new_ray(origin, direction);
            instance = 0u;
        } else if instance == 0u {
            work.z += 1u;
            instance = link & ROW_BITS;
            mesh_row = top[instance + 3u].x;
            let placed = placement_of(instance, share);
            ray = new_ray((origin - placed.position) * placed.inverse, direction * placed.inverse);
            stack[depth] = LEAVE_MESH;
            depth += 1u;
            link = 0u;
            continue;
        } else {
            let first = mesh_row + (link & ROW_BITS);
            for (var at = first; at <= first + 3u * ((link >> COUNT_SHIFT) & 7u); at += 3u) {
                work.y += 1u;
                let second = geometry[at + 1u];
                let met = meet_triangle(ray, xyz(geometry[at]), xyz(second), xyz(geometry[at + 2u]));
                if met.x > near && met.x <= far && (second.w == 0u || is_solid(mesh_row, second.w, met.yz)) {
                    far = met.x;
                    found = vec2(instance, at);
                }
            }
        }
        depth -= 1u;
        link = stack[depth];
    }

    if COUNTING {
        hits[slot] = earlier + work;
    } else if found.x != 0u {
        hits[slot] = packed_hit(far, found.x, found.y, direction, share);
    }
}
