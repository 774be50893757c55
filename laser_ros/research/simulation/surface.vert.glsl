#version 430
uniform mat4 clip_from_world;
in vec3 position;
in vec3 normal;
in vec2 uv;
in vec4 colour_texture;
in vec4 tile_gloss_glow_opacity;
out vec3 v_position;
out vec3 v_normal;
out vec2 v_uv;
flat out vec4 v_paint;
flat out vec4 v_finish;

void main() {
    v_position = position;
    v_normal = normal;
    v_uv = uv;
    v_paint = colour_texture;
    v_finish = tile_gloss_glow_opacity;
    gl_Position = clip_from_world * vec4(position, 1.0);
}
