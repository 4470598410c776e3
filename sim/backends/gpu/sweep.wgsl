// A lidar's sweep around the trace: the poses before it, and the echoes and points after it.
// sweeps.py describes the buffers. The echoes follow the same rules as sensors/lidar/echoes.py.

struct Request {
    min_range_m: f32,
    max_range_m: f32,
    mode: f32,
    separation_m: f32,
    faintest: f32,
    dropout: f32,
    noise_m: f32,
    step_m: f32,
    offset_m: f32,
    half_intensity_m: f32,
    first_knot_s: f32,
    knots_per_s: f32,
    seed: vec2<u32>,
    sub_rays: u32,
    knot_count: u32,
    knots: array<vec4<f32>>,  // a position and a quaternion each
}

struct Echo {
    range_m: f32,
    brightness: f32,
    ray: u32,  // the brightest of its rays, or NONE
}

@group(0) @binding(0) var<storage, read> request: Request;
@group(0) @binding(1) var<storage, read> firings: array<vec2<f32>>;  // time, share of its slice
@group(0) @binding(2) var<storage, read_write> query: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> hits: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read> labels: array<vec2<u32>>;  // class, reflectance
@group(0) @binding(5) var<storage, read_write> echoes: array<array<Echo, 2>>;
@group(0) @binding(6) var<storage, read_write> counts: array<u32>;  // of each workgroup's echoes
@group(0) @binding(7) var<storage, read> beams: array<vec4<u32>>;  // direction, ring, origin, time
@group(0) @binding(8) var<storage, read_write> points: array<u32>;

const GROUP = 256u;
const NONE = 0xffffffffu;
const NO_ECHO = Echo(0.0, 0.0, NONE);
const STRONGEST = 0.0;
const FIRST = 1.0;
const DUAL = 3.0;

@compute @workgroup_size(GROUP)
fn interpolate_poses(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= arrayLength(&firings) {
        return;
    }
    if id.x == 0u {
        query[0] = vec4(request.min_range_m, request.max_range_m, 0.0, 0.0);
    }
    let knots = max((firings[id.x].x - request.first_knot_s) * request.knots_per_s, 0.0);
    let early = min(u32(knots), request.knot_count - 1u);
    let late = min(early + 1u, request.knot_count - 1u);
    let share = knots - f32(early);
    let start = request.knots[2u * early];
    let p = start + (request.knots[2u * late] - start) * share;
    let q = mix(request.knots[2u * early + 1u], request.knots[2u * late + 1u], share);
    let v = q.xyz * (2.0 / dot(q, q));
    let squares = v * q.xyz;
    let row = 1u + 4u * id.x;
    query[row] = vec4(1.0 - squares.y - squares.z, v.x * q.y - v.z * q.w, v.x * q.z + v.y * q.w, p.x);
    query[row + 1u] =
        vec4(v.x * q.y + v.z * q.w, 1.0 - squares.z - squares.x, v.y * q.z - v.x * q.w, p.y);
    query[row + 2u] =
        vec4(v.x * q.z - v.y * q.w, v.y * q.z + v.x * q.w, 1.0 - squares.x - squares.y, p.z);
    query[row + 3u] = vec4(firings[id.x].y, 0.0, 0.0, 0.0);
}

// Four numbers in (0, 1) that depend only on the seed and the echo, by Jarzynski and Olano's pcg4d.
fn uniforms(beam: u32, echo: u32) -> vec4<f32> {
    var v = vec4(request.seed, beam, echo) * 1664525u + 1013904223u;
    for (var turn = 0; turn < 2; turn++) {
        v.x += v.y * v.w;
        v.y += v.z * v.x;
        v.z += v.x * v.y;
        v.w += v.y * v.z;
        v ^= v >> vec4(16u);
    }
    return (vec4<f32>(v >> vec4(9u)) + 0.5) / 8388608.0;
}

fn range_of(ray: u32) -> f32 {
    return bitcast<f32>(hits[ray].x);
}

// The beam's next hit by range, and among equal ranges by number. NONE gives the first.
fn hit_after(beam: u32, last: u32) -> u32 {
    var next = NONE;
    for (var ray = beam * request.sub_rays; ray < (beam + 1u) * request.sub_rays; ray++) {
        let range = range_of(ray);
        let is_later = last == NONE || range > range_of(last) || (range == range_of(last) && ray > last);
        if hits[ray].w >> 16u != 0u && is_later && (next == NONE || range < range_of(next)) {
            next = ray;
        }
    }
    return next;
}

fn stronger(a: Echo, b: Echo) -> Echo {
    let b_wins = b.brightness * a.range_m * a.range_m > a.brightness * b.range_m * b.range_m;
    if a.ray == NONE || (b.ray != NONE && b_wins) {
        return b;
    }
    return a;
}

fn echoes_of(beam: u32) -> array<Echo, 2> {
    var first = NO_ECHO;
    var last = NO_ECHO;
    var strongest_before = NO_ECHO;
    var brightest = NO_ECHO;
    var total = 0.0;
    var moment = 0.0;  // about `start_m`, the echo's nearest hit, which keeps its precision
    var start_m = 0.0;
    var ray = hit_after(beam, NONE);
    while ray != NONE {
        let word = hits[ray].w;
        let brightness = bitcast<f32>(labels[word >> 16u].y) * unpack2x16unorm(word).x;
        if brightest.ray == NONE {
            start_m = range_of(ray);
        }
        if brightest.ray == NONE || brightness > brightest.brightness {
            brightest = Echo(0.0, brightness, ray);
        }
        total += brightness + 1e-12;
        moment += (brightness + 1e-12) * (range_of(ray) - start_m);
        let next = hit_after(beam, ray);
        if next == NONE || range_of(next) > range_of(ray) + request.separation_m {
            let echo = Echo(start_m + moment / total, total / f32(request.sub_rays), brightest.ray);
            if echo.brightness >= request.faintest * echo.range_m * echo.range_m {
                if first.ray == NONE {
                    first = echo;
                }
                strongest_before = stronger(strongest_before, last);
                last = echo;
            }
            total = 0.0;
            moment = 0.0;
            brightest = NO_ECHO;
        }
        ray = next;
    }
    if request.mode == STRONGEST {
        return array(stronger(strongest_before, last), NO_ECHO);
    } else if request.mode == FIRST {
        return array(first, NO_ECHO);
    } else if request.mode == DUAL {
        return array(strongest_before, last);
    }
    return array(last, NO_ECHO);
}

var<workgroup> group_count: atomic<u32>;

@compute @workgroup_size(GROUP)
fn find_echoes(@builtin(global_invocation_id) id: vec3<u32>) {
    atomicStore(&group_count, 0u);  // wgpu does not clear a workgroup's memory
    workgroupBarrier();
    if id.x < arrayLength(&echoes) {
        var found = echoes_of(id.x);
        var kept = array(NO_ECHO, NO_ECHO);
        var count = 0u;
        for (var i = 0u; i < 2u; i++) {
            if found[i].ray != NONE && uniforms(id.x, i).z >= request.dropout {
                kept[count] = found[i];
                count++;
            }
        }
        echoes[id.x] = kept;
        atomicAdd(&group_count, count);
    }
    workgroupBarrier();
    if id.x % GROUP == 0u {
        counts[id.x / GROUP] = atomicLoad(&group_count);
    }
}

var<workgroup> earlier_points: atomic<u32>;
var<workgroup> all_points: atomic<u32>;
var<workgroup> running: array<u32, GROUP>;

// Writes the number of points, and then each column whole, in firing order and without gaps.
@compute @workgroup_size(GROUP)
fn write_points(@builtin(global_invocation_id) id: vec3<u32>) {
    let lane = id.x % GROUP;
    atomicStore(&all_points, 0u);
    atomicStore(&earlier_points, 0u);
    workgroupBarrier();
    for (var group = lane; group < arrayLength(&counts); group += GROUP) {
        atomicAdd(&all_points, counts[group]);
        atomicAdd(&earlier_points, select(0u, counts[group], group < id.x / GROUP));
    }
    var found = array(NO_ECHO, NO_ECHO);
    if id.x < arrayLength(&echoes) {
        found = echoes[id.x];
    }
    let count = u32(found[0].ray != NONE) + u32(found[1].ray != NONE);
    running[lane] = count;
    for (var reach = 1u; reach < GROUP; reach *= 2u) {
        workgroupBarrier();
        let before = select(0u, running[(lane - reach) % GROUP], lane >= reach);
        workgroupBarrier();
        running[lane] += before;
    }
    let n = atomicLoad(&all_points);
    if id.x == 0u {
        points[0] = n;
    }
    for (var i = 0u; i < count; i++) {
        let row = atomicLoad(&earlier_points) + running[lane] - count + i;
        let echo = found[i];
        let random = uniforms(id.x, i);
        let normal = sqrt(-2.0 * log(random.x)) * cos(6.2831853 * (random.y - 0.5));
        var range_m = max(echo.range_m + normal * request.noise_m, 0.0) + request.offset_m;
        if request.step_m > 0.0 {
            range_m = round(range_m / request.step_m) * request.step_m;
        }
        let direction = beams[2u * id.x];
        let origin = beams[2u * id.x + 1u];
        let along = bitcast<vec3<f32>>(direction.xyz) * (range_m - request.offset_m);
        let xyz = bitcast<vec3<u32>>(bitcast<vec3<f32>>(origin.xyz) + along);
        let fading = echo.range_m / request.half_intensity_m;
        points[2u + 3u * row] = xyz.x;
        points[3u + 3u * row] = xyz.y;
        points[4u + 3u * row] = xyz.z;
        let at = 2u + row;
        points[at + 3u * n] = bitcast<u32>(range_m);
        points[at + 4u * n] = bitcast<u32>(min(echo.brightness / (1.0 + fading * fading), 1.0));
        points[at + 5u * n] = origin.w;
        points[at + 6u * n] = hits[echo.ray].y;
        points[at + 7u * n] = labels[hits[echo.ray].w >> 16u].x;
        points[at + 8u * n] = direction.w | (i + 1u) << 16u | count << 24u;
        points[at + 9u * n] = id.x;
    }
}
